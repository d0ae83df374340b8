/** What it takes to start trusting a host, and to have it trust us. */
import { generateKeyPairSync } from 'node:crypto';
import { messageOf } from '../../model/problem.ts';
import { hostPort } from '../../platform/hosts.ts';
import { SshError } from './client.ts';

/** The key that a host shows, as `TYPE BASE64`. Nothing is offered to it. */
export async function scanHostKey(host: string, port: number, timeoutMs: number): Promise<string> {
  const client = new (await import('ssh2')).default.Client();
  try {
    return await new Promise((resolve, reject) => {
      const fail = (cause: string): void =>
        reject(new SshError('unreachable', `${hostPort(host, port)} did not answer over SSH (${cause}).`));
      client.on('error', (error) => fail(messageOf(error))).on('close', () => fail('it closed the connection'));
      const hostVerifier = (key: Buffer): boolean => {
        const type = /^(?:ssh|ecdsa)-[\w-]+/.exec(key.toString('latin1', 4, 64))?.[0];
        if (type) resolve(`${type} ${key.toString('base64')}`);
        return false;
      };
      client.connect({ host, port, username: 'root', readyTimeout: timeoutMs, hostVerifier });
    });
  } finally {
    client.end().destroy();
  }
}

const field = (bytes: Buffer): Buffer => Buffer.concat([Buffer.from([0, 0, 0, bytes.length]), bytes]);

/** ECDSA, because it is the quick kind whose private key Node can write in a form that SSH clients read. */
export function newSshKey(): { public: string; private: string } {
  const type = 'ecdsa-sha2-nistp256';
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'prime256v1' });
  const point = publicKey.export({ type: 'spki', format: 'der' }).subarray(-65);
  const blob = Buffer.concat([Buffer.from(type), Buffer.from('nistp256'), point].map(field));
  return {
    public: `${type} ${blob.toString('base64')}`,
    private: String(privateKey.export({ type: 'sec1', format: 'pem' })),
  };
}
