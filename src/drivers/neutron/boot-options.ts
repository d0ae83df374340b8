/** What Neutron's DHCP server must tell a machine for it to boot from us. */
import type { AddressInfo } from 'node:net';
import { isIPv6 } from 'node:net';
import { BOOT_FILES, bootPath, FILES_FOR, hasBootFile, PXELINUX } from '../../artifacts/boot-files.ts';
import type { Mac } from '../../model/mac.ts';
import type { DhcpOption } from '../../model/neutron.ts';
import { invalid } from '../../model/problem.ts';
import { hostOf } from '../../model/url.ts';
import { hostPort } from '../../platform/hosts.ts';
import { architectureOf } from '../boot/agent-boot.ts';
import { knownBootMode } from '../boot/secure-boot.ts';
import { ImageListeners } from '../images/cache-url.ts';
import type { Call, Kit } from '../interfaces.ts';

/** All that `bootOptions` or Ironic may set. */
export const isBootOption = ({ opt_name }: DhcpOption): boolean =>
  /^(tag:!?ipxe6?,)?(59|60|66|67|150|255|server-ip-address)$/.test(opt_name);

interface Server {
  readonly address: string;
  readonly origin: string;
}

/** One for each family. A conductor that serves no machines itself goes by the settings. */
function serversOf({ settings, shared }: Kit): Server[] {
  const { deploy, pxe } = settings;
  const own = shared(ImageListeners)
    .servers.flatMap((server) => (server.address() as AddressInfo | null) ?? [])
    .map(({ address, port }) => ({ address, origin: `http://${hostPort(address, port)}` }));
  const url = deploy.http_url && new URL(deploy.http_url);
  const named = url ? [{ address: pxe.tftp_server ?? hostOf(url), origin: url.origin }] : [];
  const servers = [false, true].flatMap((v6) => [...named, ...own].find(({ address }) => isIPv6(address) === v6) ?? []);
  if (servers.length > 0) return servers;
  throw invalid(
    "Neutron must tell the machine where to boot from. Set [deploy] http_url to a netboot process's listener.",
  );
}

function loaderOf({ kit, node }: Call, isIpxe: boolean, byHttp: boolean): string {
  const architecture = architectureOf(kit, node);
  const { ipxe, shim } = FILES_FOR[architecture];
  const mode = knownBootMode(node) ?? kit.settings.deploy.default_boot_mode;
  if (architecture === 'x86_64' && mode === 'bios' && !byHttp) return isIpxe ? BOOT_FILES.biosLoader : PXELINUX;
  if (isIpxe && (architecture === 'x86_64' || hasBootFile(kit.folder.boot, ipxe))) return ipxe;
  return byHttp ? 'boot.iso' : shim;
}

/** Neutron knows the tags `ipxe` and `ipxe6`, with dnsmasq and OVN alike. Without them iPXE would be sent to load itself for ever. */
export function bootOptions(call: Call, mac: Mac | null): DhcpOption[] {
  const { kit, node } = call;
  const { loader } = kit.interfacesOf(node).boot;
  if (!loader || !mac || kit.settings.dhcp.dhcp_provider !== 'neutron') return [];
  const byHttp = node.boot_interface.startsWith('http');
  const file = loaderOf(call, loader === 'ipxe', byHttp);

  return serversOf(kit).flatMap(({ address, origin }) => {
    const v6 = isIPv6(address);
    const [code, tag] = v6 ? ['59', 'ipxe6'] : ['67', 'ipxe'];
    const byTftp = v6 ? `tftp://[${address}]/${file}` : file;
    const first = byHttp ? origin + bootPath(mac, file) : byTftp;
    const options = {
      ...(loader === 'ipxe'
        ? { [`tag:!${tag},${code}`]: first, [`tag:${tag},${code}`]: `${origin}/boot.ipxe` }
        : { [code]: first }),
      // dnsmasq also knows the last as 255, which Neutron 21 drops on its way to OVN.
      ...(!v6 && (byHttp ? { 60: 'HTTPClient' } : { 66: address, 150: address, 'server-ip-address': address })),
    };
    return Object.entries(options).map(([opt_name, opt_value]) => ({ opt_name, opt_value, ip_version: v6 ? 6 : 4 }));
  });
}
