/** What an ironic.conf's `http_url` and `tftp_server` mean here, where no other server stands behind them. */
import { parseIp } from '../../model/ip.ts';
import { hostOf } from '../../model/url.ts';
import { findAttachments } from '../../netboot/attachments.ts';
import type { Settings } from '../../platform/settings.ts';
import type { Given } from '../../platform/settings-sources.ts';

interface MachineSide {
  /** For settings that the operator has not given. */
  readonly implied: readonly Given[];
  readonly unused: readonly string[];
}

/** The device that has an address. A name is never resolved: where we listen must not depend on DNS. */
async function deviceWith(address: string | undefined): Promise<string | undefined> {
  if (address === undefined || parseIp(address) === undefined) return undefined;
  return findAttachments([address]).then(
    ([found]) => found?.device,
    () => undefined,
  );
}

/** Either one names the address that faces the machines, if this host has it and no interface is named. */
export async function machineSide({ deploy, pxe, netboot }: Settings): Promise<MachineSide> {
  const url = deploy.http_url === undefined ? undefined : new URL(deploy.http_url);
  const httpHost = url?.protocol === 'http:' ? hostOf(url) : undefined;
  const own = new Map<string, string>();
  for (const address of [pxe.tftp_server, httpHost]) {
    const device = await deviceWith(address);
    if (device && address) own.set(device, address);
  }
  const interfaces = netboot.interfaces.length > 0 ? netboot.interfaces : [...own.values()];
  const isServed = (address: string | undefined): boolean =>
    [...own].some(([device, mine]) => mine === address && (interfaces.includes(device) || interfaces.includes(mine)));

  const imply = (key: string, value: string): Given => ({ section: 'netboot', key, value, origin: 'http_url' });
  const idle = (name: string, given: unknown, used: boolean): string[] => (given && !used ? [name] : []);
  return {
    implied: [
      ...(own.size > 0 ? [imply('interfaces', interfaces.join())] : []),
      ...(isServed(httpHost) ? [imply('http_port', url?.port || '80')] : []),
    ],
    unused: [
      ...idle('[deploy] http_url (not plain HTTP on an address served here)', url, isServed(httpHost)),
      ...idle('[deploy] http_root (no interface is named)', deploy.http_root, interfaces.length > 0),
      ...idle('[pxe] tftp_server (not an address served here)', pxe.tftp_server, isServed(pxe.tftp_server)),
      ...idle('[pxe] tftp_root (TFTP is off)', pxe.tftp_root, interfaces.length > 0 && pxe.tftp_enabled),
    ],
  };
}
