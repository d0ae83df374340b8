import type { JsonObject } from '../../model/json.ts';
import { own } from '../../model/json.ts';
import type { CheckedSetting, Registry } from './bios-registry.ts';
import { parseRegistry } from './bios-registry.ts';
import type { Doc } from './doc.ts';
import { lastSegment, sameWord } from './doc.ts';
import { hiding, Refused } from './errors.ts';
import type { Machine } from './machine.ts';
import { jobQueue, statusOf, taskIn } from './tasks.ts';

export const readBios = async (machine: Machine): Promise<Doc> =>
  machine.require((await machine.system()).link('Bios'), 'its BIOS settings');

export const attributesOf = (bios: Doc | undefined): JsonObject => bios?.part('Attributes').json ?? {};

/** A BIOS and the list of registries seldom agree on the version in its name. */
const unversioned = (name: string | undefined): string | undefined => name?.replace(/^%23|\.?v?\d+[._]\d.*$/g, '');

export async function readRegistry(machine: Machine, bios: Doc): Promise<Registry> {
  const wanted = bios.text('AttributeRegistry') ?? 'BiosAttributeRegistry';
  const links = await machine.memberLinks((await machine.root()).link('Registries'));
  const isIt = (name: string | undefined): boolean => sameWord(unversioned(name), unversioned(wanted));
  const link =
    links.find((each) => sameWord(lastSegment(each), wanted)) ?? links.find((each) => isIt(lastSegment(each)));
  const file = link
    ? await machine.find(link)
    : (await machine.all(links)).find((each) => isIt(each.id) || isIt(each.text('Registry')));
  const locations = file?.parts('Location') ?? [];
  const english = locations.find((each) => /^en/i.test(each.text('Language') ?? '')) ?? locations[0];
  return parseRegistry(await machine.find(english?.link('Uri') ?? english?.link('Uri', 'extref')));
}

/** What the settings will be after the next boot. Some BMCs list all of them as pending, and some only the changes. */
export async function comingAttributes(machine: Machine, bios: Doc): Promise<JsonObject> {
  return { ...attributesOf(bios), ...attributesOf(await machine.find(bios.settingsLink)) };
}

async function openBiosJob(machine: Machine, queue: string): Promise<string | undefined> {
  const isOpen = (job: Doc): boolean => !['done', 'failed'].includes(statusOf(job)?.state ?? 'done');
  return (await machine.members(queue)).find((job) => job.text('JobType') === 'BIOSConfiguration' && isOpen(job))?.path;
}

/** Leaves settings pending for the next boot, and resolves with their task if they have one. Harmless to repeat. */
export async function stageSettings(machine: Machine, settings: readonly CheckedSetting[]): Promise<string | null> {
  const bios = await readBios(machine);
  const pending = (await machine.find(bios.settingsLink)) ?? bios;
  const queue = await jobQueue(machine);
  // Dell takes no second job, and it cannot show whether a password is pending.
  const readable = settings.filter(({ secret }) => !secret);
  if (queue && readable.length > 0 && readable.every(({ name, value }) => own(attributesOf(pending), name) === value)) {
    const job = readable.length === settings.length && (await openBiosJob(machine, queue));
    if (job) return job;
  }
  const onReset = bios.words('@Redfish.Settings', 'SupportedApplyTimes').includes('OnReset');
  const body = {
    Attributes: Object.fromEntries(settings.map(({ name, value }) => [name, value])),
    ...(onReset && { '@Redfish.SettingsApplyTime': { ApplyTime: 'OnReset' } }),
  };
  const answer = await machine.change(pending, body).catch((error: unknown) => {
    if (error instanceof Refused && error.mentions(/SYS011/))
      error.message += ' Reboot the machine, or run management.clear_job_queue.';
    return hiding(...settings.filter(({ secret }) => secret).map(({ value }) => String(value)))(error);
  });
  return taskIn(answer) ?? (queue ? taskIn(await machine.post(queue, { TargetSettingsURI: pending.path })) : null);
}

export async function resetBios(machine: Machine): Promise<string | null> {
  return taskIn(await machine.act(await readBios(machine), 'Bios.ResetBios'));
}
