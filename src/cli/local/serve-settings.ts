import { unknownDrivers } from '../../drivers/hardware-types.ts';
import { parseIni } from '../../formats/ini.ts';
import { invalid } from '../../model/problem.ts';
import { splitHostPort } from '../../platform/hosts.ts';
import { readTextFile } from '../../platform/reading.ts';
import type { Given, Resolved } from '../../platform/settings-sources.ts';
import { fromEnvironment, resolveSettings } from '../../platform/settings-sources.ts';
import { machineSide } from './machine-side.ts';

export interface SettingFlags {
  readonly config?: string | readonly string[];
  readonly role?: readonly string[];
  readonly listen?: string;
  readonly auth?: boolean;
  readonly database?: string;
  readonly interface?: readonly string[];
  readonly dhcpRange?: readonly string[];
  readonly dhcpRouter?: readonly string[];
  readonly dhcpDns?: string;
  readonly proxyDhcp?: boolean;
}

function fromFlags(flags: SettingFlags): Given[] {
  const { listen, dhcpRange = [], dhcpRouter = [], dhcpDns } = flags;
  if (dhcpRouter.length > dhcpRange.length || (dhcpDns && dhcpRange.length === 0))
    throw invalid('--dhcp-router and --dhcp-dns need a --dhcp-range to go with.');
  const { host, port } = splitHostPort(listen ?? '');
  if (listen !== undefined && !(host && port)) throw invalid('--listen takes HOST:PORT, such as 127.0.0.1:6385.');
  const given = (origin: string, section: string, key: string, value: string | undefined): Given[] =>
    value ? [{ origin, section, key, value }] : [];
  return [
    ...given('--listen', 'api', 'host_ip', host),
    ...given('--listen', 'api', 'port', port),
    ...given('--role', 'DEFAULT', 'roles', flags.role?.join(',')),
    ...given('--no-auth', 'DEFAULT', 'auth_strategy', flags.auth === false ? 'noauth' : undefined),
    ...given('--database', 'database', 'connection', flags.database),
    ...given('--interface', 'netboot', 'interfaces', flags.interface?.join(',')),
    ...given('--proxy-dhcp', 'dhcp', 'proxy', flags.proxyDhcp ? 'true' : undefined),
    ...dhcpRange.flatMap((range, at) => [
      ...given('--dhcp-range', `subnet:${range}`, 'range', range),
      ...given('--dhcp-router', `subnet:${range}`, 'router', dhcpRouter[at]),
      ...given('--dhcp-dns', `subnet:${range}`, 'dns_servers', dhcpDns),
    ]),
  ];
}

async function fromFile(path: string): Promise<Given[]> {
  return parseIni(await readTextFile(path), path).map(({ line, ...entry }) => ({
    ...entry,
    origin: `${path} line ${line}`,
    expands: true,
  }));
}

/** Flags override the environment, and that overrides the files, of which the last wins. */
export async function loadSettings(flags: SettingFlags, environment: NodeJS.ProcessEnv): Promise<Resolved> {
  const files = await Promise.all([flags.config ?? []].flat().map(fromFile));
  const given = [...files.flat(), ...fromEnvironment(environment), ...fromFlags(flags)];
  const written = resolveSettings(given);
  const { implied, unused } = await machineSide(written.settings);
  const { settings } = implied.length > 0 ? resolveSettings([...implied, ...given]) : written;
  return { settings, unused: [...written.unused, ...unused, ...unknownDrivers(settings)] };
}
