/** ATA's security feature set, through hdparm. A drive must have a password to be erased, and the erase removes it. */
import type { Disk } from '../../model/disk.ts';
import { upstream } from '../../model/problem.ts';
import type { System } from '../system.ts';
import type { AtaSecurity } from './methods.ts';

/** No secret. Some firmware cannot unlock a drive whose password is empty. */
const PASSWORD = 'rackwake';
/** Ours, and the empty one that ironic-python-agent sets. A drive allows five wrong tries until it loses power. */
const LEFT_BY_AGENTS = [PASSWORD, 'NULL'];

/** A USB bridge can time out in the middle of an erase, which ruins the drive. */
export const speaksAta = ({ tran, vendor }: Disk): boolean => tran === 'sata' || (vendor === 'ATA' && tran !== 'usb');

/** `undefined` for a drive that lacks the feature. */
export async function ataSecurity(system: System, disk: Disk): Promise<AtaSecurity | undefined> {
  const section = /^Security:.*\n((?:[ \t].*\n?)+)/m.exec(await system.run('hdparm', ['-I', disk.name]))?.[1] ?? '';
  // What does not hold has a line too, which starts with "not".
  const facts = section.split('\n').map((line) => line.trim());
  if (!facts.includes('supported')) return undefined;
  return {
    enhanced: facts.includes('supported: enhanced erase'),
    enabled: facts.includes('enabled'),
    locked: facts.includes('locked'),
    frozen: facts.includes('frozen'),
  };
}

const security = (system: System, disk: Disk, command: string, password: string): Promise<string> =>
  system.run('hdparm', ['--user-master', 'u', `--security-${command}`, password, disk.name]);

/** Removes the password that an interrupted erase has left, and returns the drive's state after that. */
export async function removePassword(system: System, disk: Disk, found: AtaSecurity): Promise<AtaSecurity> {
  let state = found;
  for (const password of LEFT_BY_AGENTS) {
    // The state that follows tells whether it was the right one.
    await (state.locked ? security(system, disk, 'unlock', password) : Promise.resolve())
      .then(() => security(system, disk, 'disable', password))
      .catch(() => {});
    state = (await ataSecurity(system, disk)) ?? state;
    if (!state.enabled) return state;
  }
  throw upstream(
    'It has an ATA password that no agent set. Remove that with hdparm or the master password, or replace the drive.',
  );
}

export async function ataErase(system: System, disk: Disk, enhanced: boolean): Promise<void> {
  await security(system, disk, 'set-pass', PASSWORD);
  try {
    await security(system, disk, enhanced ? 'erase-enhanced' : 'erase', PASSWORD);
    if ((await ataSecurity(system, disk))?.enabled) throw upstream('The drive still has its password afterwards.');
  } catch (error) {
    // With a password the drive would come up locked. If this fails too, the next cleaning tries again.
    await security(system, disk, 'disable', PASSWORD).catch(() => {});
    throw error;
  }
}
