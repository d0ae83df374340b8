import { printable } from '../../model/json.ts';
import { Failure } from '../../model/networks/backend.ts';
import { readTextFile } from '../../platform/reading.ts';
import type { Settings } from '../../platform/settings.ts';
import { SshError, withSsh } from '../../protocols/ssh/client.ts';
import { KnownHosts } from '../../protocols/ssh/known-hosts.ts';

/** Runs a script as root, and returns what it printed. */
export type Shell = (host: string, script: string) => Promise<string>;

/** The files are read for each plan, so a host key that was just added needs no restart. */
export async function openShell({ networking: settings }: Settings): Promise<Shell> {
  const { ssh_key_file = '', ssh_known_hosts_file: hostsFile, ssh_user: username, ssh_port: port } = settings;
  const privateKey = await readTextFile(ssh_key_file);
  const known = new KnownHosts(await readTextFile(hostsFile));
  const timeoutMs = 1000 * settings.ssh_timeout;
  return async (host, script) => {
    const target = { host, port, username, privateKey, hostKeys: known.keysOf(host, port), timeoutMs };
    const command = username === 'root' ? 'sh -s' : 'sudo -n sh -s';
    const { status, stdout, stderr } = await withSsh(target, (run) => run(command, script)).catch((error: unknown) => {
      if (!(error instanceof SshError)) throw error;
      const advice = error.fault.endsWith('host key') ? ` Check its key, and put that in ${hostsFile}.` : '';
      throw new Failure(error.fault, error.message + advice);
    });
    if (status === 0) return stdout;
    throw new Failure(
      'refused by the machine',
      printable(stderr.trim().slice(-500)) || `Its shell ended with ${status}.`,
    );
  };
}
