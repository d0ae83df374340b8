/** What is remembered of provisioning work until it has succeeded, so that a retry can take it up where it failed. */
import type { JsonObject } from './json.ts';
import type { RequestedStep } from './recipes.ts';
import type { Concealed } from './secrets.ts';

export interface Attempt {
  /** What was asked for, such as `deploy`. */
  readonly action: string;
  /** The steps that the request listed, if it did. */
  readonly listed: Concealed<{ steps: RequestedStep[] }> | null;
  readonly disableRamdisk: boolean;
  /** The finished steps that need not run again, in order, by `resumeKey`. */
  readonly done: readonly string[];
  /** It was aborted with the machine at work for it, of which the node keeps no other trace. */
  readonly cutShort?: boolean;
  /** The step that failed, by `identityOf`, and how many were left with it. */
  readonly failed: { readonly step: string; readonly left: number } | null;
}

/** What is needed of a planned step. Its own type knows of nodes, which hold an attempt. */
interface Planned {
  readonly name: string;
  readonly title?: string | undefined;
  readonly view?: JsonObject | undefined;
}

/** The effect of these ends with the boot in which they ran. */
const PASSING = ['power_on', 'power_off', 'reboot', 'wait', 'hold'];

/** Only a step of Ironic's kind has one. The others bring the machine to where those can run, which each attempt must do anew. */
export function resumeKey({ view }: Planned): string | undefined {
  if (!view || PASSING.includes(String(view.step))) return undefined;
  return `${view.interface}.${view.step} ${JSON.stringify(view.args ?? {})}`;
}

export const identityOf = ({ name, title }: Planned): string => `${name} ${title}`;

/** An agent's steps around the image pass things to each other in its memory, so those of a deploy go together. */
export function skippable({ action, done }: Attempt): readonly string[] {
  const firstOfImage = ['deploy', 'rebuild'].includes(action) ? done.findIndex((key) => key.startsWith('deploy.')) : -1;
  return firstOfImage < 0 ? done : done.slice(0, firstOfImage);
}

/** What a change of the node leaves standing. A new `instance` voids the image, and a new `machine` everything. */
export function outdated(attempt: Attempt | null, changed: 'instance' | 'machine'): Attempt | null {
  return attempt && { ...attempt, failed: null, done: changed === 'machine' ? [] : attempt.done };
}
