import { shellWord } from '../../../model/shell.ts';
import type { Link, PortState } from '../../../model/vlans.ts';

/** Its name has been checked, so it goes into a command as it is. */
export type SwitchPort = Pick<Link, 'port' | 'isBond'>;

/** One switch system's commands. Each is sent by itself, and none after one that fails. `asRoot` is sudo, or nothing. */
export interface Dialect {
  read(port: SwitchPort, asRoot: string): string;
  /** `undefined` for output that does not describe exactly this one port, as one that can be moved. */
  parse(output: string, port: SwitchPort): PortState | undefined;
  /** Afterwards nothing passes. */
  close(ports: readonly (SwitchPort & { readonly state: PortState })[], asRoot: string): string[];
  /** For closed ports. At no moment may one pass traffic on the VLAN that it had before. */
  open(ports: readonly (SwitchPort & { readonly vlan: number })[], asRoot: string): string[];
  /** So that a switch that restarts does not go back to an earlier VLAN. */
  save(asRoot: string): string[];
}

/** The PATH of a command over SSH often lacks these. */
export const withSbin = (command: string): string => `PATH=$PATH:/usr/local/bin:/usr/sbin:/sbin; ${command}`;

/**
 * For systems on which all sessions share their uncommitted changes. The lock is on the switch, so it holds among
 * conductors too, and on the account's home folder, so it leaves no file.
 */
export const alone = (lines: readonly string[]): string =>
  withSbin(`flock -w 120 "$HOME" sh -ec ${shellWord(lines.join('\n'))}`);
