/** What a task's script is given, what it gives back, and what its exit code asks for. */
import * as z from 'zod';
import type { Json } from '../json.ts';
import type { Timestamp } from '../time.ts';

const texts = z.record(z.string(), z.string());

export const scriptJob = z.object({
  task: z.string(),
  script: z.string(),
  /** By the name of their file in `params/`. */
  inputs: z.record(z.string().regex(/^\w[\w.-]*$/), z.string()),
  /** The files in `outputs/` to read back. */
  outputs: z.array(z.string().regex(/^\w[\w.-]*$/)),
  env: texts,
  seconds: z.int().positive(),
  /** For the agent to fetch first. */
  files: z.array(z.object({ url: z.string(), sha256: z.string(), name: z.string().regex(/^\w[\w.+-]*$/) })),
});
export type ScriptJob = z.output<typeof scriptJob>;

export const scriptResult = z.object({
  task: z.string(),
  /** The exit code, or a few words on how else it ended. */
  status: z.union([z.int(), z.string()]),
  /** The end of what it printed. */
  log: z.string(),
  outputs: texts,
});
export type ScriptResult = z.output<typeof scriptResult>;

export const MAX_LOG = 64_000;

export type TaskLog = Pick<ScriptResult, 'task' | 'status' | 'log'> & { readonly at: Timestamp };

export const fileNameOf = (parameter: string): string => parameter.replaceAll('/', '.');

export const variableOf = (parameter: string): string =>
  `RS_${parameter.replace(/^rs-/, '').replace(/\W/g, '_').toUpperCase()}`;

export const asText = (value: Json): string => (typeof value === 'string' ? value : JSON.stringify(value));

export interface Request {
  /** The task is to run again afterwards. */
  readonly incomplete: boolean;
  readonly action: 'none' | 'stop' | 'power off' | 'reboot';
}

const INCOMPLETE = 128;
const ACTIONS: Readonly<Record<number, Request['action']>> = { 0: 'none', 16: 'stop', 32: 'power off', 64: 'reboot' };

/** Digital Rebar's exit codes. Any other is a failure. */
export function requestIn(status: ScriptResult['status']): Request | undefined {
  const action = typeof status === 'number' && status < 2 * INCOMPLETE ? ACTIONS[status % INCOMPLETE] : undefined;
  return action && { action, incomplete: Number(status) >= INCOMPLETE };
}
