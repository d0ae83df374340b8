import type { Mac } from './mac.ts';

/** One cable of the plan, or one port with something on it that the plan lacks. */
export interface CableFinding {
  readonly switch: string;
  readonly port: string;
  /** What is planned there. */
  readonly planned: string | null;
  /**
   * - `waiting`: its MAC is not known yet.
   * - `silent`: nothing is seen of it, as when it is off.
   * - `unknown`: the switch cannot be read, or the port cannot be told.
   */
  readonly status: 'ok' | 'miswired' | 'waiting' | 'silent' | 'unknown' | 'unplanned';
  readonly detail: string | null;
  readonly macs: readonly Mac[];
}
