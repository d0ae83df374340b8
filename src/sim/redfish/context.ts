import type { Faults } from './faults.ts';
import type { Personality } from './personalities.ts';
import type { Tree } from './tree.ts';

/** What the parts of one simulated BMC share. */
export interface Context {
  readonly tree: Tree;
  readonly personality: Personality;
  readonly faults: Faults;
  readonly managerPath: string;
  /** Aborts when the BMC is closed. */
  readonly signal: AbortSignal;
  /** Stops answering for a while, and forgets its sessions and tasks. */
  restart(): void;
}
