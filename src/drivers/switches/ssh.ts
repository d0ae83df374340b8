import { formatIpv4 } from '../../model/ipv4.ts';
import { invalid } from '../../model/problem.ts';
import type { Switch } from '../../model/switch.ts';
import type { Vault } from '../../platform/vault.ts';
import type { Run } from '../../protocols/ssh/client.ts';
import { SshError, withSsh } from '../../protocols/ssh/client.ts';

export interface SwitchSession {
  readonly run: Run;
  /** What to put before a command that needs root: nothing, or sudo. */
  readonly asRoot: string;
}

export function sshPlaceOf({ name, address, access }: Switch): { host: string; port: number } {
  if (address === null) throw invalid(`Switch ${name} has no address. Give it one with \`rackwake switch set\`.`);
  return { host: formatIpv4(address), port: access.masked.ssh?.port ?? 22 };
}

/** Logs in with the operator's credentials or else our own key, and only if the switch has its pinned host key. */
export async function withSwitch<T>(
  vault: Vault,
  target: Switch,
  work: (session: SwitchSession) => Promise<T>,
  timeoutMs = 60_000,
): Promise<T> {
  const { name, host_key, own_key } = target;
  const { ssh } = vault.unveil(target.access);
  const given = ssh?.password || ssh?.private_key ? ssh : undefined;
  const login = given
    ? { username: given.username, password: given.password ?? undefined, privateKey: given.private_key ?? undefined }
    : own_key && { username: 'root', privateKey: vault.open(own_key.private) };
  const mend = `\`rackwake switch set ${name}\``;
  if (!login) throw invalid(`Switch ${name} has no SSH password or key. Give it one with ${mend}.`);
  const [type, base64] = host_key?.split(' ') ?? [];
  if (!type || !base64)
    throw new SshError('unknown host key', `No host key is pinned for switch ${name}. Give --host-key to ${mend}.`);
  const asRoot = login.username === 'root' ? '' : 'sudo -n ';
  return withSsh({ ...sshPlaceOf(target), ...login, hostKeys: [{ type, base64 }], timeoutMs }, (run) =>
    work({ run, asRoot }),
  );
}
