import { formatIpv4 } from '../../model/ipv4.ts';
import { invalid } from '../../model/problem.ts';
import type { Switch } from '../../model/switch.ts';
import type { Vault } from '../../platform/vault.ts';
import type { Run, SshTarget } from '../../protocols/ssh/client.ts';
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

type Login = Pick<SshTarget, 'username' | 'password' | 'privateKey'>;

interface Visit {
  readonly timeoutMs?: number;
  /** For work that needs root: the operator's account may need a password for sudo. */
  readonly ownKeyFirst?: boolean;
}

function loginsTo(vault: Vault, { access, own_key }: Switch, { ownKeyFirst }: Visit): Login[] {
  const { ssh } = vault.unveil(access);
  const given =
    ssh?.password || ssh?.private_key
      ? [{ username: ssh.username, password: ssh.password ?? undefined, privateKey: ssh.private_key ?? undefined }]
      : [];
  const own = own_key ? [{ username: 'root', privateKey: vault.open(own_key.private) }] : [];
  if (ownKeyFirst) return [...own, ...given];
  // Our own script ends root's logins by password. Another account was chosen for a reason, and root does not stand in.
  return given.some(({ username }) => username !== 'root') ? given : [...own, ...given];
}

/** Logs in with the operator's credentials or our own key, and only if the switch has its pinned host key. */
export async function withSwitch<T>(
  vault: Vault,
  target: Switch,
  work: (session: SwitchSession) => Promise<T>,
  visit: Visit = {},
): Promise<T> {
  const { name, host_key } = target;
  const [first, second] = loginsTo(vault, target, visit);
  const mend = `\`rackwake switch set ${name}\``;
  if (!first) throw invalid(`Switch ${name} has no SSH password or key. Give it one with ${mend}.`);
  const [type, base64] = host_key?.split(' ') ?? [];
  if (!type || !base64)
    throw new SshError('unknown host key', `No host key is pinned for switch ${name}. Give --host-key to ${mend}.`);
  const place = { ...sshPlaceOf(target), hostKeys: [{ type, base64 }], timeoutMs: visit.timeoutMs ?? 60_000 };
  const attempt = (login: Login): Promise<T> =>
    withSsh({ ...place, ...login }, (run) => work({ run, asRoot: login.username === 'root' ? '' : 'sudo -n ' }));
  return attempt(first).catch((error: unknown) => {
    if (second && error instanceof SshError && error.fault === 'login refused') return attempt(second);
    throw error;
  });
}
