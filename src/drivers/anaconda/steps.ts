import { plan } from '../../conductor/step.ts';
import type { Installer, InstallerReport } from '../../model/installer.ts';
import { powerChange } from '../../model/lifecycle.ts';
import type { NoArgs, Outcome } from '../../model/step.ts';
import { DONE } from '../../model/step.ts';
import { formatDuration } from '../../model/time.ts';
import { cacheImage } from '../images/steps.ts';
import type { DriverStep } from '../interfaces.ts';
import { prepareInstall } from './prepare.ts';

/** `last_error` is cut short, and the journal must have room for the rest of the story. */
const MAX_NOTES = 50;
const POLL_MS = { soonest: 200, latest: 5000 };

export const prepareInstaller: DriverStep<NoArgs> = {
  name: 'anaconda.prepare',
  onCrash: 'repeat',
  async run({ node, signal, note }, kit): Promise<Outcome<never>> {
    const { problems, warnings, version, installer, image } = await prepareInstall({ kit, node, signal });
    for (const message of warnings.slice(0, MAX_NOTES)) note({ kind: 'step', severity: 'warning', message });
    if (!installer) {
      const many = problems.length > 1;
      for (const message of many ? problems.slice(0, MAX_NOTES) : [])
        note({ kind: 'step', severity: 'warning', message });
      return { kind: 'failed', error: `${many ? `${problems.length} problems. ` : ''}${problems.join(' ')}` };
    }
    note({ kind: 'step', message: `The kickstart is valid for ${version}` });
    const insert = image ? [plan(cacheImage, {}, { title: 'Cache the image' })] : [];
    return { kind: 'done', change: { installer, installer_report: null, image }, insert };
  },
};

/** What a silent installer is being waited for, and what it probably means if that never comes. */
function awaited({ fetched, relayed }: Installer, report: InstallerReport | null): { reason: string; advice: string } {
  if (report) {
    return {
      reason: `the installer to finish${report.message ? `, after "${report.message}"` : ''}`,
      advice:
        'It may be asking a question on its console, or a script may hang. If it is only slow, raise [conductor] deploy_callback_timeout.',
    };
  }
  if (!fetched.includes('kickstart')) {
    return {
      reason: 'the installer to boot and fetch its kickstart',
      advice:
        "The journal shows whether the machine asked for its boot files. If it did, check that the kernel and ramdisk are Anaconda's, and that they can bring up this network.",
    };
  }
  return relayed.stage2 && !fetched.includes('stage2')
    ? {
        reason: 'the installer to fetch its second stage',
        advice: 'It has its kickstart. A network command in that may have cut it off.',
      }
    : {
        reason: 'the installer to start',
        advice:
          'It has its kickstart. Check that it can reach its second stage, that this is of the same release as the kernel and ramdisk, that the machine has enough memory, and that no %pre script hangs.',
      };
}

const failure = ({ message }: InstallerReport): Outcome<never> => ({
  kind: 'failed',
  error: `The installer reports: ${message ?? 'an error, with no message'}`,
  symptom: 'installer-error',
});

export const awaitInstaller: DriverStep<NoArgs> = {
  name: 'anaconda.await',
  onCrash: 'repeat',
  async run({ node: { installer, installer_report: report } }): Promise<Outcome<never>> {
    if (!installer) return { kind: 'failed', error: 'The record of the installer has gone. Start the deploy again.' };
    if (report?.status === 'error') return failure(report);
    return report?.status === 'end' ? DONE : { kind: 'wait', ...awaited(installer, report) };
  },
};

/** After the kickstart's last script Anaconda runs its own, which set SELinux labels, and unmounts the disks. */
export const awaitShutdown: DriverStep<NoArgs, { since: number }> = {
  name: 'anaconda.shutdown',
  onCrash: 'repeat',
  async run({ node, memory, signal, note }, kit): Promise<Outcome<{ since: number }>> {
    const report = node.installer_report;
    if (report?.status === 'error') return failure(report);
    const { power } = kit.interfacesOf(node);
    if ((await power.get({ kit, node, signal }).catch(() => null)) === 'power off')
      return { kind: 'done', change: powerChange('power off') };
    signal.throwIfAborted();

    const { since } = memory ?? { since: Date.now() };
    const spent = Date.now() - since;
    if (spent < 1000 * kit.settings.anaconda.shutdown_timeout) {
      const pollMs = Math.ceil(Math.min(POLL_MS.latest, Math.max(POLL_MS.soonest, spent / 4)));
      return { kind: 'wait', reason: 'the installer to shut down', pollMs, alive: true, memory: { since } };
    }
    const message = `The installer has not shut down after ${formatDuration(spent)}, so it is cut short`;
    if (!node.disable_power_off) note({ kind: 'step', severity: 'warning', message });
    return DONE;
  },
};
