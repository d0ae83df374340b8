/** A distribution's own installer, which a deploy boots in place of the agent. */

import type { Sealed } from './secrets.ts';
import type { State } from './states.ts';
import { STATES } from './states.ts';

export interface InstallerReport {
  readonly status: 'start' | 'end' | 'error';
  readonly message: string | null;
}

/** What we pass on to the machine, which cannot or may not fetch it from its source. */
export type Relayed = 'stage2' | 'image';

/** Fixed before the machine reboots, so that any process can serve it. It goes when the deploy ends. */
export interface Installer {
  readonly token: Sealed;
  /** URLs. */
  readonly kernel: string;
  readonly ramdisk: string;
  /** `inst.repo` or `inst.stage2`, unless we relay the second stage. */
  readonly source: readonly string[];
  /** The operator's kernel parameters. */
  readonly params: readonly string[];
  readonly kickstart: Sealed;
  /** The URLs of the sources. */
  readonly relayed: Readonly<Partial<Record<Relayed, Sealed>>>;
  /** What it has asked us for, which tells how far a silent one has got. */
  readonly fetched: readonly ('kickstart' | Relayed)[];
}

/** The fields of a node that concern this. */
interface Installing {
  readonly provision_state: State;
  readonly netboot: string | null;
  readonly installer: Installer | null;
  readonly installer_report: InstallerReport | null;
}

/** The installer that the deploy under way has booted. An undeploy cuts in with the record still there. */
export const bootedInstaller = ({ provision_state, netboot, installer }: Installing): Installer | undefined =>
  netboot === 'installer' && installer && STATES[provision_state].activity === 'deploy' ? installer : undefined;

/** The same, unless it has ended: then it must not be started again. */
export const runningInstaller = (node: Installing): Installer | undefined =>
  (node.installer_report?.status ?? 'start') === 'start' ? bootedInstaller(node) : undefined;

/** Anaconda's words, or else the older ones: `success`, and `Error: ` with the message behind it. */
export function parseReport(text: string): InstallerReport | undefined {
  const [, word, message = ''] = /^\s*(start|end|success|error)\s*(?::(.*))?$/is.exec(text) ?? [];
  const status = word?.toLowerCase().replace('success', 'end') as InstallerReport['status'] | undefined;
  return status && { status, message: message.trim() || null };
}

const RANKS = ['start', 'end', 'error'];

/** Reports are repeated and may overtake each other. The first error stands, whatever follows it. */
export const supersedes = (report: InstallerReport, last: InstallerReport | null): boolean =>
  !last || last.status === 'start' || RANKS.indexOf(report.status) > RANKS.indexOf(last.status);
