/** The scripts that switches run. Every value reaches one as a quoted variable, and no secret does. */
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parseSshKeys } from '../formats/ssh-keys.ts';
import { subnetHolding } from '../model/address.ts';
import { formatCidr } from '../model/ip.ts';
import { formatIpv4 } from '../model/ipv4.ts';
import { invalid } from '../model/problem.ts';
import { shellWord } from '../model/shell.ts';
import { formatSize, MiB } from '../model/size.ts';
import type { Switch } from '../model/switch.ts';
import { sha256 } from '../platform/hash.ts';
import { sourcePath } from '../platform/installation.ts';
import { readTextFile } from '../platform/reading.ts';
import type { Settings } from '../platform/settings.ts';
import type { Services } from '../provisioning/services.ts';

const MAX_STEP_BYTES = MiB;

async function script(name: string, variables: Readonly<Record<string, string | number>>): Promise<string> {
  const parts = ['common', name].map((part) => readFile(sourcePath(`discovery/scripts/${part}.sh`), 'utf8'));
  const assignments = Object.entries(variables).map(([key, value]) => `${key}=${shellWord(String(value))}`);
  // Cumulus runs nothing that lacks the second line.
  return ['#!/bin/sh', '# CUMULUS-AUTOPROVISIONING', ...assignments, '', ...(await Promise.all(parts))].join('\n');
}

/** The same for every switch. */
export const discoveryScript = ({ switches }: Settings, origin: string): Promise<string> =>
  script('discover', {
    SERVER: origin,
    ATTEMPTS: switches.attempts,
    PAUSE: switches.attempt_seconds,
    INSTALL_UNIT: switches.install_unit ? 'yes' : '',
  });

/** SONiC runs a plugin that it is given by URL as a program. */
export const sonicDocument = (scriptUrl: string): object => ({
  ztp: { '01-rackwake': { plugin: { url: scriptUrl }, 'halt-on-failure': true } },
});

async function keysFor({ switches }: Settings, { own_key }: Switch): Promise<string> {
  const file = switches.authorized_keys;
  const keys = [
    ...(own_key ? [`${own_key.public} rackwake`] : []),
    ...(file ? parseSshKeys(await readTextFile(file), file) : []),
  ];
  if (switches.ssh_from.length === 0) return keys.join('\n');
  const from = `from="${switches.ssh_from.map(formatCidr).join(',')}"`;
  return keys.map((key) => `${from}${/^(sk-)?(ssh|ecdsa)-/.test(key) ? ' ' : ','}${key}`).join('\n');
}

async function stepIn(folder: string, name: string): Promise<string> {
  const path = join(folder, name);
  const text = await readTextFile(path);
  if (text.length > MAX_STEP_BYTES) throw invalid(`${path} is larger than ${formatSize(MAX_STEP_BYTES)}.`);
  return `${name}:${Buffer.from(text.startsWith('#!') ? text : `#!/bin/sh\n${text}`).toString('base64')}`;
}

/** One switch's own. With no `origin` to report to, it is for running over SSH. */
export async function configurationScript(
  { settings, folder, subnets }: Pick<Services, 'settings' | 'folder' | 'subnets'>,
  target: Switch,
  origin = '',
): Promise<string> {
  const { repositories, bridge, chain, scripts = join(folder.root, 'switch-scripts') } = settings.switches;
  const { address } = target;
  const steps = await Promise.all([...new Set([...chain, ...target.chain])].map((name) => stepIn(scripts, name)));
  const wanted = {
    NAME: target.name.replaceAll('_', '-'),
    ADDRESS: address === null ? '' : formatIpv4(address),
    KEYS: await keysFor(settings, target),
    REPOSITORIES: repositories.join('\n'),
    BRIDGE: bridge,
    CHAIN: steps.join(' '),
  };
  // Not every process knows the subnet, so it is no part of the digest.
  const subnet = address === null ? undefined : subnetHolding(subnets, address);
  const { ssh } = target.access.masked;
  const isOnlyWayIn = ssh?.username === 'root' && ssh.password && !ssh.private_key && !target.own_key;
  return script('configure', {
    SERVER: origin,
    KEEP_ROOT_PASSWORD: isOnlyWayIn ? 'yes' : '',
    ...wanted,
    PREFIX: subnet?.cidr.prefix ?? '',
    GATEWAY: subnet?.router === undefined ? '' : formatIpv4(subnet.router),
    DIGEST: sha256(JSON.stringify(wanted)),
  });
}
