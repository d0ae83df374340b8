/** The ports that `serve` would open, and whether it could. */
import { once } from 'node:events';
import { createServer } from 'node:net';
import { formatIp, isIpv4 } from '../../../model/ip.ts';
import { codeOf } from '../../../model/problem.ts';
import type { Attachment } from '../../../netboot/attachments.ts';
import { hostPort } from '../../../platform/hosts.ts';
import type { Listener } from '../../../platform/listening.ts';
import { listenProblem } from '../../../platform/listening.ts';
import type { Settings } from '../../../platform/settings.ts';
import { bindToDevice } from '../../../protocols/device-socket.ts';
import { send } from '../../../protocols/http.ts';
import { bindUdp, closeUdp } from '../../../protocols/udp.ts';
import type { Check } from './check.ts';
import { checker } from './check.ts';

export interface Wanted extends Listener {
  /** Where machines' requests come in. */
  readonly device?: string;
}

export function machinePorts(
  { netboot, pxe, dhcp, dns, onie, subnets }: Settings,
  { address, device }: Attachment,
): Wanted[] {
  const host = formatIp(address);
  const on = (
    wanted: unknown,
    service: string,
    protocol: Listener['protocol'],
    port: number,
    setting: string,
    where = host,
  ): Wanted[] => (wanted && port !== 0 ? [{ service, protocol, host: where, port, setting, device }] : []);
  const isV4 = isIpv4(address);
  const leases = subnets.some(({ range, cidr }) => isIpv4(range?.first ?? cidr?.network ?? 0) === isV4);
  return [
    ...on(true, 'boot files', 'tcp', netboot.http_port, '[netboot] http_port'),
    ...on(pxe.tftp_enabled, 'TFTP', 'udp', pxe.tftp_port, '[pxe] tftp_port'),
    ...on(dhcp.enabled && isV4 && (leases || dhcp.proxy), 'DHCP', 'udp', dhcp.port, '[dhcp] port', device),
    ...on(dhcp.enabled && isV4 && dhcp.proxy, 'ProxyDHCP', 'udp', dhcp.proxy_port, '[dhcp] proxy_port'),
    ...on(dhcp.enabled && !isV4 && leases, 'DHCPv6', 'udp', dhcp.v6_port, '[dhcp] v6_port', device),
    ...on(dns.enabled && dns.zone, 'DNS', 'udp', dns.port, '[dns] port'),
    ...on(
      onie.installer_dir && onie.http_port !== netboot.http_port,
      "ONIE's default names",
      'tcp',
      onie.http_port,
      '[onie] http_port',
    ),
  ];
}

async function tryOpening({ service, protocol, host, port, device }: Wanted): Promise<void> {
  if (protocol === 'udp')
    return closeUdp(
      await (host === device
        ? bindToDevice(device, port, service === 'DHCPv6' ? 'udp6' : 'udp4')
        : bindUdp(host, port)),
    );
  const server = createServer().listen({ host, port });
  await once(server, 'listening');
  await once(server.close(), 'close');
}

/** Whether the program that has the API's port answers as Rackwake does. */
async function isRunning({ api }: Settings): Promise<boolean> {
  const host = ['0.0.0.0', '::'].includes(api.host_ip) ? '127.0.0.1' : api.host_ip;
  const url = `${api.enable_ssl_api ? 'https' : 'http'}://${hostPort(host, api.port)}/healthz`;
  // Nothing is sent but the question, so whose certificate it is does not matter.
  return send(url, { timeoutMs: 2000, tls: { rejectUnauthorized: false } }).then(
    (response) => response.resume().statusCode === 200,
    () => false,
  );
}

export async function checkPorts(settings: Settings, forMachines: readonly Wanted[]): Promise<Check[]> {
  const { host_ip: host, port } = settings.api;
  const found = checker('Ports');
  const checks: Check[] = [];
  let running: Promise<boolean> | undefined;
  for (const wanted of [
    { service: 'the API', protocol: 'tcp', host, port, setting: '--listen' } as const,
    ...forMachines,
  ]) {
    const name = `${wanted.protocol.toUpperCase()} port ${wanted.port} on ${wanted.host}, for ${wanted.service},`;
    try {
      await tryOpening(wanted);
      checks.push(found('ok', `${name} can be opened.`));
    } catch (error) {
      running ??= isRunning(settings);
      // It stops unless it gets every port, so while it runs they are its own.
      const isOurs = ['EADDRINUSE', 'EACCES'].includes(codeOf(error) ?? '') && (await running);
      checks.push(
        isOurs
          ? found('ok', `${name} is taken, and Rackwake is running.`)
          : found('problem', listenProblem(error, wanted).message),
      );
    }
  }
  return checks;
}
