import { createHmac, generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:net';
import ssh2 from 'ssh2';
import { expect, onTestFinished, test } from 'vitest';
import { withSsh } from './client.ts';
import { KnownHosts } from './known-hosts.ts';

test('known_hosts has plain and hashed names, ports, patterns and revocations', () => {
  const salt = Buffer.from('salt');
  const hashed = `|1|${salt.toString('base64')}|${createHmac('sha1', salt).update('[fd00::1]:2222').digest('base64')}`;
  const known = new KnownHosts(
    [
      '# web1 ssh-ed25519 COMMENT',
      '  Web1,10.0.0.1\tssh-ed25519 AAAA a comment',
      `${hashed} ssh-rsa BBBB`,
      '10.0.?.*,!10.0.0.1 ssh-rsa CCCC',
      '10.0.0.1 ssh-rsa DDDD',
      '@revoked * ssh-rsa DDDD',
      '@cert-authority * ssh-rsa EEEE',
      'nonsense',
    ].join('\r\n'),
  );
  const keys = (host, port = 22) => known.keysOf(host, port).map(({ base64 }) => base64);
  expect([keys('web1'), keys('10.0.0.1'), keys('fd00::1', 2222), keys('10.0.3.77')]).toEqual([
    ['AAAA'],
    ['AAAA'],
    ['BBBB'],
    ['CCCC'],
  ]);
  expect([keys('web1', 2222), keys('web10'), keys('10x0.3.7')]).toEqual([[], [], []]);
});

function hostKey() {
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const pem = privateKey.export({ type: 'sec1', format: 'pem' });
  const key = ssh2.utils.parseKey(pem);
  return { pem, known: { type: key.type, base64: key.getPublicSSH().toString('base64') } };
}

async function listening(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { host: '127.0.0.1', port: server.address().port, username: 'admin', password: 'secret', timeoutMs: 20_000 };
}

test('a password goes only to a host that has the known key', async () => {
  const [own, heard] = [hostKey(), []];
  const server = new ssh2.Server({ hostKeys: [own.pem] }, (client) => {
    client.on('error', () => {});
    client.on('authentication', (login) => {
      if (login.method === 'password') heard.push(login.password);
      return login.password === 'secret' ? login.accept() : login.reject(['password']);
    });
    client.on('session', (open) =>
      open().on('exec', (start, _, { command }) => {
        const channel = start();
        channel.stderr.write(command);
        channel.on('data', (bytes) => channel.write(bytes));
        channel.on('end', () => {
          channel.exit(3);
          channel.end();
        });
      }),
    );
  });
  const target = await listening(server);
  const ask = (given) => withSsh({ ...target, ...given }, (run) => run('show', 'Zoë'));
  await expect(ask({ hostKeys: [] })).rejects.toMatchObject({ fault: 'unknown host key' });
  await expect(ask({ hostKeys: [hostKey().known] })).rejects.toThrow(/has the host key SHA256:/);
  await expect(ask({ hostKeys: [{ type: 'ssh-rsa', base64: 'AAAA' }] })).rejects.toMatchObject({
    fault: 'wrong host key',
  });
  expect(heard).toEqual([]);
  await expect(ask({ hostKeys: [own.known], password: 'no' })).rejects.toMatchObject({ fault: 'login refused' });
  await expect(ask({ hostKeys: [own.known], privateKey: 'nonsense' })).rejects.toThrow('private key cannot be used');
  expect(await ask({ hostKeys: [own.known] })).toEqual({ status: 3, stdout: 'Zoë', stderr: 'show' });
});

test('a silent host is given up on', async () => {
  const target = await listening(createServer((socket) => socket.on('error', () => {}).resume()));
  const asked = withSsh({ ...target, hostKeys: [hostKey().known], timeoutMs: 30 }, (run) => run('true'));
  await expect(asked).rejects.toMatchObject({ fault: 'unreachable' });
});
