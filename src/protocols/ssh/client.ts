/** Runs commands over SSH. No credential is offered until the host has proved a key that the caller knows. */
import type { Client, ServerHostKeyAlgorithm } from 'ssh2';
import { printable } from '../../model/json.ts';
import { messageOf, Problem } from '../../model/problem.ts';
import { formatSize, MiB } from '../../model/size.ts';
import { formatDuration } from '../../model/time.ts';
import { hostPort } from '../../platform/hosts.ts';
import type { HostKey } from './known-hosts.ts';
import { fingerprintOf } from './known-hosts.ts';

export interface SshTarget {
  readonly host: string;
  readonly port: number;
  readonly username: string;
  readonly privateKey?: string | undefined;
  readonly password?: string | undefined;
  readonly hostKeys: readonly HostKey[];
  /** For the login and all that follows. */
  readonly timeoutMs: number;
}

export interface Ran {
  /** `null` if a signal ended it. */
  readonly status: number | null;
  readonly stdout: string;
  readonly stderr: string;
}

export type Run = (command: string, input?: string) => Promise<Ran>;

type SshFault = 'unknown host key' | 'wrong host key' | 'login refused' | 'unreachable';

export class SshError extends Problem {
  readonly fault: SshFault;

  constructor(fault: SshFault, message: string) {
    super('upstream', printable(message));
    this.fault = fault;
  }
}

const MAX_OUTPUT = 16 * MiB;
const KEY_TYPES = /^(ssh-ed25519|ecdsa-sha2-nistp(256|384|521))$/;

/** Only those that we hold a key for are offered, or a host with several keys could choose one that we lack. */
const algorithmsFor = (keys: readonly HostKey[]): ServerHostKeyAlgorithm[] =>
  [...new Set(keys.map(({ type }) => type))].flatMap((type) => {
    if (type === 'ssh-rsa') return ['rsa-sha2-512', 'rsa-sha2-256'];
    return KEY_TYPES.test(type) ? [type as ServerHostKeyAlgorithm] : [];
  });

function execute(client: Client, command: string, input: string): Promise<Ran> {
  return new Promise((resolve, reject) => {
    client.exec(command, (error, channel) => {
      if (error) return reject(new SshError('unreachable', `The host would not run a command: ${error.message}.`));
      const [out, errors]: [Buffer[], Buffer[]] = [[], []];
      let size = 0;
      const keepIn = (chunks: Buffer[]) => (chunk: Buffer) => {
        size += chunk.length;
        if (size <= MAX_OUTPUT) chunks.push(chunk);
        else reject(new SshError('unreachable', `A command printed more than ${formatSize(MAX_OUTPUT)}.`));
      };
      channel.on('data', keepIn(out)).stderr.on('data', keepIn(errors));
      channel.on('close', (status?: number | null) =>
        resolve({ status: status ?? null, stdout: `${Buffer.concat(out)}`, stderr: `${Buffer.concat(errors)}` }),
      );
      channel.end(input);
    });
  });
}

/** Logs in, lets `work` run commands, and logs out. */
export async function withSsh<T>(target: SshTarget, work: (run: Run) => Promise<T>): Promise<T> {
  const { host, port, username, privateKey, password, hostKeys, timeoutMs } = target;
  const place = hostPort(host, port);
  const serverHostKey = algorithmsFor(hostKeys);
  if (serverHostKey.length === 0) throw new SshError('unknown host key', `No host key is known for ${place}.`);
  // It is slow to load, and most processes never need it.
  const client = new (await import('ssh2')).default.Client();
  let stranger: Buffer | undefined;

  function explain(error: Error & { level?: string }): SshError {
    if (stranger || /host key format/.test(error.message)) {
      const shown = stranger ? `the host key ${fingerprintOf(stranger)}` : 'only other kinds of host key';
      return new SshError('wrong host key', `${place} has ${shown}, and not the one that is known for it.`);
    }
    if (error.level === 'client-authentication')
      return new SshError('login refused', `${place} did not let ${username} in.`);
    return new SshError('unreachable', `${place} did not answer over SSH (${messageOf(error)}).`);
  }

  let timer: NodeJS.Timeout | undefined;
  try {
    return await new Promise<T>((resolve, reject) => {
      timer = setTimeout(() => reject(explain(new Error(`not done in ${formatDuration(timeoutMs)}`))), timeoutMs);
      client.on('error', (error) => reject(explain(error)));
      client.on('close', () => reject(explain(new Error('it closed the connection'))));
      // Switches often take a password only this way.
      client.on('keyboard-interactive', (_name, _text, _language, prompts, answer) =>
        answer(prompts.map(() => password ?? '')),
      );
      client.on('ready', () => {
        client.setNoDelay(true);
        work((command, input = '') => execute(client, command, input)).then(resolve, reject);
      });
      try {
        client.connect({
          host,
          port,
          username,
          ...(privateKey !== undefined && { privateKey }),
          ...(password !== undefined && { password, tryKeyboard: true }),
          readyTimeout: 0,
          algorithms: { serverHostKey },
          hostVerifier(key: Buffer): boolean {
            if (!hostKeys.some(({ base64 }) => base64 === key.toString('base64'))) stranger = key;
            return !stranger;
          },
        });
      } catch (error) {
        reject(new SshError('login refused', `The private key cannot be used (${messageOf(error)}).`));
      }
    });
  } finally {
    clearTimeout(timer);
    client.end().destroy();
  }
}
