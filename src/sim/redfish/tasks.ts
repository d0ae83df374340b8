/** Work that a BMC answers 202 for. On a Dell each task is also a job in the queue. */
import * as z from 'zod';
import type { JsonObject } from '../../model/json.ts';
import { messageOf } from '../../model/problem.ts';
import { sleep } from '../../platform/clock.ts';
import type { Context } from './context.ts';
import type { Reply } from './tree.ts';
import { accept, HEALTHY, Refusal, ROOT } from './tree.ts';

const TASKS = `${ROOT}/TaskService/Tasks`;
const MONITORS = `${ROOT}/TaskService/TaskMonitors`;
const JOB_STATES = { Pending: 'Scheduled', Running: 'Running', Completed: 'Completed', Exception: 'Failed' } as const;

export interface Task {
  readonly id: string;
  /** Dell's `JobType`. */
  readonly kind: string;
  state: keyof typeof JOB_STATES;
  message: string;
  /** The 202 that names it. */
  readonly accepted: Reply;
  /** Does the work now, unless the task has been deleted. It never rejects. */
  run(): Promise<void>;
}

export class Tasks {
  readonly link: JsonObject;
  /** For the manager's `Links.Oem.Dell`. */
  readonly dellLinks: JsonObject = {};
  /** What a POST to the job queue may name as its `TargetSettingsURI`. */
  readonly jobTargets = new Map<string, () => Task>();
  readonly #context: Context;
  readonly #durationMs: number;
  readonly #jobs: string;
  readonly #tasks = new Set<Task>();
  #count = 0;

  constructor(context: Context, durationMs: number) {
    const { tree, personality, managerPath } = context;
    this.#context = context;
    this.#durationMs = durationMs;
    this.#jobs = `${managerPath}/Oem/Dell/Jobs`;
    this.link = tree.fixed(`${ROOT}/TaskService`, 'TaskService.v1_2_0', {
      ServiceEnabled: true,
      Status: HEALTHY,
      Tasks: tree.collection(TASKS, 'Task'),
    });
    if (personality.jobs) this.dellLinks = this.#addJobQueue();
  }

  get all(): Task[] {
    return [...this.#tasks];
  }

  /** A task that is pending until something calls its `run`. Throwing from `work` fails it. */
  schedule(kind: string, work: () => unknown): Task {
    const { tree, faults, personality } = this.#context;
    const id = personality.jobs ? `JID_${100_000_000_000 + ++this.#count}` : String(++this.#count);
    const [path, monitor] = [`${TASKS}/${id}`, `${MONITORS}/${id}`];
    const task: Task = {
      id,
      kind,
      state: 'Pending',
      message: 'The task is scheduled.',
      get accepted(): Reply {
        // An iDRAC names the task itself, and sends no body.
        if (personality.jobs) return { status: 202, headers: { location: path } };
        return { status: 202, headers: { location: monitor }, body: tree.render(path) };
      },
      run: async () => {
        if (!this.#tasks.has(task)) return;
        try {
          if (faults.tasksFail) throw new Error(faults.tasksFail);
          await work();
          Object.assign(task, { state: 'Completed', message: 'The task has completed.' });
        } catch (error) {
          Object.assign(task, { state: 'Exception', message: messageOf(error) });
        }
      },
    };
    const percent = (): number => ({ Pending: 0, Running: 50, Completed: 100, Exception: 100 })[task.state];
    const get = (): JsonObject => ({
      Name: kind,
      TaskState: task.state,
      TaskStatus: task.state === 'Exception' ? 'Critical' : 'OK',
      TaskMonitor: monitor,
      PercentComplete: percent(),
      Messages: [{ MessageId: `TaskEvent.1.0.Task${task.state}`, Message: task.message }],
    });
    const status = (): number => ({ Pending: 202, Running: 202, Completed: 200, Exception: 500 })[task.state];
    this.#tasks.add(task);
    tree.add(path, { type: 'Task.v1_5_1', get, delete: () => this.#remove(task) });
    tree.add(monitor, { type: 'Task.v1_5_1', get: () => tree.render(path) ?? {}, status });
    if (personality.jobs) {
      tree.add(`${this.#jobs}/${id}`, {
        type: 'DellJob.v1_2_0',
        get: () => ({
          JobType: kind,
          JobState: JOB_STATES[task.state],
          Message: task.message,
          PercentComplete: percent(),
        }),
        delete: () => this.#remove(task),
      });
    }
    return task;
  }

  /** A task that runs by itself. */
  start(kind: string, work: () => unknown): Task {
    const task = Object.assign(this.schedule(kind, work), { state: 'Running', message: 'The task is running.' });
    sleep(this.#durationMs, undefined, { signal: this.#context.signal }).then(task.run, () => {});
    return task;
  }

  isPending(task: Task | undefined): task is Task {
    return task?.state === 'Pending' && this.#tasks.has(task);
  }

  /** A restart of the BMC loses its tasks. Dell's job queue survives one. */
  restarted(): void {
    if (!this.#context.personality.jobs) for (const task of this.all) this.#remove(task);
  }

  #remove(task: Task): void {
    this.#tasks.delete(task);
    for (const parent of [TASKS, MONITORS, this.#jobs]) this.#context.tree.remove(`${parent}/${task.id}`);
  }

  #addJobQueue(): JsonObject {
    const { tree, managerPath } = this.#context;
    const Jobs = tree.collection(this.#jobs, 'DellJob', {
      post: ({ body }) => {
        const { TargetSettingsURI } = accept(z.object({ TargetSettingsURI: z.string() }), body);
        const create = this.jobTargets.get(TargetSettingsURI);
        if (!create) throw new Refusal(400, 'ResourceMissingAtURI', `${TargetSettingsURI} takes no job.`);
        return { status: 200, headers: { location: `${this.#jobs}/${create().id}` } };
      },
    });
    const service = `${managerPath}/Oem/Dell/DellJobService`;
    const Actions = tree.action(service, 'DellJobService.DeleteJobQueue', ({ body }) => {
      const { JobID } = accept(z.object({ JobID: z.string() }), body);
      for (const task of this.all) if (JobID.startsWith('JID_CLEARALL') || JobID === task.id) this.#remove(task);
      return { status: 200, body: {} };
    });
    return { Jobs, DellJobService: tree.fixed(service, 'DellJobService.v1_2_0', { Actions }) };
  }
}
