/** Reads from a journal how far the machine's latest boot has come. */
import type { BootStage } from './explanation.ts';
import { BOOT_STAGES } from './explanation.ts';
import type { JournalEntry } from './journal.ts';

export interface BootTrail {
  /** The note that the boot device was set, which is committed with the power-on. */
  readonly start: JournalEntry;
  readonly device: string;
  /** Everything since the step before, since a quick machine is heard of before its power-on is committed. */
  readonly entries: readonly JournalEntry[];
  /** The furthest that it has come, and the latest note of that. */
  readonly reached: { readonly stage: BootStage; readonly entry: JournalEntry } | undefined;
}

const rank = ({ detail }: JournalEntry): number => BOOT_STAGES.indexOf(detail.stage as BootStage);

/** `undefined` unless the last boot in these entries was to start an agent or an installer. */
export function bootTrailOf(journal: readonly JournalEntry[]): BootTrail | undefined {
  const at = journal.findLastIndex(({ kind, detail }) => kind === 'bmc' && typeof detail.device === 'string');
  const start = journal[at];
  if (start?.detail.persistent !== false) return undefined;
  const entries = journal.slice(journal.slice(0, at).findLastIndex(({ kind }) => kind === 'step') + 1);
  const entry = entries.toSorted((a, b) => rank(a) - rank(b)).at(-1);
  const stage = entry && BOOT_STAGES[rank(entry)];
  return { start, device: String(start.detail.device), entries, reached: stage && { stage, entry } };
}
