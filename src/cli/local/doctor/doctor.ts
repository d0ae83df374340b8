import { formatCidr, formatIp, isIpv4 } from '../../../model/ip.ts';
import { Problem } from '../../../model/problem.ts';
import { counted } from '../../../model/spelling.ts';
import type { Attachment } from '../../../netboot/attachments.ts';
import { attachmentsFor } from '../../../netboot/attachments.ts';
import { dataFolder } from '../../../platform/data-folder.ts';
import type { Settings } from '../../../platform/settings.ts';
import { formatTable, printJson } from '../../terminal.ts';
import type { SettingFlags } from '../serve-settings.ts';
import { loadSettings } from '../serve-settings.ts';
import type { Check } from './check.ts';
import { checker } from './check.ts';
import { checkFirewall } from './firewall.ts';
import { checkBootFiles, checkClock, checkData, checkSelinux } from './host.ts';
import { checkPorts, machinePorts } from './ports.ts';
import { checkRivals } from './rivals.ts';

async function checkInterfaces(settings: Settings): Promise<{ attachments: Attachment[]; checks: Check[] }> {
  const found = checker('Interfaces');
  try {
    const attachments = await attachmentsFor(settings);
    const checks = attachments.map(({ device, address, cidr }) =>
      found('ok', `${device} has ${formatIp(address)} on ${formatCidr(cidr)}.`),
    );
    const none = found('warning', 'None is named, so no machine can boot from here. Add --interface, or --config.');
    return { attachments, checks: checks.length === 0 && settings.DEFAULT.roles.includes('netboot') ? [none] : checks };
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    return { attachments: [], checks: [found('problem', error.message)] };
  }
}

export async function doctor(
  options: SettingFlags & { readonly data?: string; readonly dhcp?: boolean; readonly json?: boolean },
): Promise<void> {
  const { settings } = await loadSettings(options, process.env);
  const folder = dataFolder(options.data);
  const { attachments, checks: ofInterfaces } = await checkInterfaces(settings);
  const forMachines = attachments.flatMap((attachment) => machinePorts(settings, attachment));
  const searched = options.dhcp ? attachments.filter(({ address }) => isIpv4(address)) : [];
  const checks = [
    await checkData(folder),
    checkBootFiles(folder),
    ...ofInterfaces,
    ...(await checkPorts(settings, forMachines)),
    ...(await checkFirewall(forMachines)),
    await checkSelinux(),
    await checkClock(),
    ...(await Promise.all(searched.map((attachment) => checkRivals(settings, attachment)))),
  ];
  const count = (wanted: Check['result']): number => checks.filter(({ result }) => result === wanted).length;
  if (count('problem') > 0) process.exitCode = 1;
  if (options.json) return printJson({ checks });
  console.log(formatTable(checks.map(({ result, subject, message }) => [result, subject, message])));
  console.log(`\n${counted(count('problem'), 'problem')}, ${counted(count('warning'), 'warning')}.`);
}
