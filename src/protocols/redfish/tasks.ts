/** Work that a BMC does in its own time: Redfish's tasks and task monitors, and Dell's jobs. */
import type { Answer } from './connection.ts';
import { Doc, healthFrom, lastSegment } from './doc.ts';
import { isPassing, Refused, refusedWith, sayingOf } from './errors.ts';
import type { Machine } from './machine.ts';

interface TaskStatus {
  /** `queued` has not begun, for whatever reason. `staged` says that it waits for the machine's next boot. */
  readonly state: 'queued' | 'staged' | 'running' | 'done' | 'failed' | 'gone';
  readonly said: string;
}

/** Where to follow the work that an answer has started, if it started any. */
export function taskIn({ status, headers, body }: Answer): string | null {
  const doc = new Doc(body);
  // A monitor may be read only once after the end, and a task for much longer.
  const task = (doc.text('TaskState') ?? doc.text('JobState')) ? doc.link('@odata.id') : undefined;
  const { location } = headers;
  return task ?? (location && (status === 202 || /\/(Tasks?|TaskMonitors?|Jobs)\//i.test(location)) ? location : null);
}

const STATES: readonly [RegExp, TaskStatus['state']][] = [
  [/Exception|Killed|Cancelled|Failed|WithErrors/i, 'failed'],
  [/^Completed$/i, 'done'],
  [/^(Scheduled|PendingActivation|RebootPending|UserIntervention)$/i, 'staged'],
  [/^(New|Pending|Suspended)$/i, 'queued'],
];

/** iLO 5 flashes with no task, and shows how that goes on its update service. */
export function flashStatusOf(service: Doc): TaskStatus | undefined {
  const word = service.text('Oem', 'Hpe', 'State');
  if (word === undefined) return undefined;
  const said = service.text('Oem', 'Hpe', 'Result', 'MessageId') ?? word;
  return {
    state: word === 'Complete' ? 'done' : word === 'Error' ? 'failed' : word === 'Idle' ? 'gone' : 'running',
    said,
  };
}

export function statusOf(task: Doc): TaskStatus | undefined {
  const word = task.text('Oem', 'Dell', 'JobState') ?? task.text('JobState') ?? task.text('TaskState');
  if (word === undefined) return flashStatusOf(task);
  const said = sayingOf(task) || word;
  const state = STATES.find(([pattern]) => pattern.test(word))?.[1] ?? 'running';
  if (state === 'done' && healthFrom(task.text('TaskStatus')) === 'Critical') return { state: 'failed', said };
  const last = task.parts('Messages').at(-1)?.text('MessageId') ?? '';
  const awaitsBoot = (state === 'queued' || state === 'running') && /AwaitToActivate|ResetRequired/i.test(last);
  return { state: awaitsBoot ? 'staged' : state, said };
}

export async function readTask(machine: Machine, path: string): Promise<TaskStatus> {
  try {
    const { status, body } = await machine.send({ method: 'GET', path });
    return statusOf(new Doc(body)) ?? { state: status === 202 ? 'running' : 'done', said: '' };
  } catch (error) {
    if (refusedWith(error, 404, 410)) return { state: 'gone', said: '' };
    // At the end a monitor answers as the request itself would have, or with the task under an error status.
    const shown = error instanceof Refused && statusOf(error.body);
    if (shown) return shown;
    if (error instanceof Refused && error.status !== 401 && !isPassing(error))
      return { state: 'failed', said: error.message };
    throw error;
  }
}

/** The vendor's own queue of jobs, if it has one. */
export async function jobQueue(machine: Machine): Promise<string | undefined> {
  const system = await machine.system();
  const { jobs } = await machine.vendor(system);
  const manager = jobs && (await machine.manager(system));
  return jobs && manager && (manager.link(...jobs) ?? `${manager.path}/Jobs`);
}

/** Every task and job, finished or not. `null` if the BMC keeps no list. */
export async function taskLinks(machine: Machine): Promise<string[] | null> {
  const service = (await machine.service('Tasks')) ?? (await machine.service('TaskService'));
  const lists = [service?.link('Tasks'), await jobQueue(machine)].filter((link) => link !== undefined);
  if (lists.length === 0) return null;
  const links = (await Promise.all(lists.map((list) => machine.memberLinks(list)))).flat();
  // Dell shows each job as a task too.
  return [...new Map(links.map((link) => [lastSegment(link), link])).values()];
}

export async function clearJobQueue(machine: Machine): Promise<void> {
  const manager = await machine.manager(await machine.system());
  const service = await machine.require(manager?.link('Oem', 'Dell', 'DellJobService'), "Dell's job service");
  await machine.act(service, 'DellJobService.DeleteJobQueue', { JobID: 'JID_CLEARALL' });
}
