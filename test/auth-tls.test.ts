import { hashSync } from 'bcryptjs';
import { expect, test } from 'vitest';
import { Client } from '../src/client/client.ts';
import { findConnection } from '../src/client/connection.ts';
import { selfSigned } from './support/certificates.ts';
import { fileWith } from './support/logins.ts';
import { attempt, RACKWAKE, run, serve } from './support/programs.ts';
import { scratch } from './support/scratch.ts';
import { testServer } from './support/server.ts';

const withTls = ({ cert, key }) => ({
  'DEFAULT.auth_strategy': 'http_basic',
  'api.enable_ssl_api': true,
  'api.cert_file': fileWith(cert),
  'api.key_file': fileWith(key),
});

test('turning TLS on updates clouds.yaml, under a name that the certificate has', async () => {
  const plain = await testServer({ 'DEFAULT.auth_strategy': 'http_basic' });
  await plain.close();
  const { cert, key } = selfSigned({ forLoopbackAddress: false });
  const pasted = `\uFEFFBag Attributes\n${key}${cert}`.replaceAll('\n', ' \r\n  ');
  const { url, folder } = await testServer({ ...plain.given, ...withTls({ cert: pasted, key }) }, plain.folder);
  expect(url).toMatch(/^https:\/\/localhost:/);
  const connection = await findConnection({ data: folder.root }, {});
  const node = await new Client({ ...connection, ca: cert }).createNode({ driver: 'fake-hardware' });
  expect(node.links[0].href).toBe(`${url}/v1/nodes/${node.uuid}`);
  expect(connection.ca).toContain('BEGIN CERTIFICATE');
  await expect(new Client({ url }).nodes()).rejects.toThrow('name its CA with RACKWAKE_CACERT');
});

test('a bad certificate or key stops the start, with the cause', async () => {
  const { cert, key, privateKey } = selfSigned();
  const locked = privateKey.export({ type: 'pkcs8', format: 'pem', cipher: 'aes-128-cbc', passphrase: 'secret' });
  for (const [files, cause] of [
    [{ cert, key: selfSigned().key }, 'does not belong to the certificate'],
    [{ cert: key, key: cert }, 'holds no certificate'],
    [{ cert, key: cert }, 'holds no private key'],
    [{ cert, key: locked }, 'has a passphrase'],
    [{ cert: cert.replace(/\n.*\n/, '\n'), key }, 'is damaged'],
    [{ cert, key: key.replace(/\n.*\n/, '\n') }, 'is damaged'],
  ]) {
    await expect(testServer(withTls(files))).rejects.toThrow(cause);
  }
  await expect(testServer({ 'api.enable_ssl_api': true })).rejects.toThrow('needs [api] cert_file');
});

test("the commands, on an ironic.conf's TLS and htpasswd settings", { timeout: 60_000 }, async () => {
  const { cert, key } = selfSigned();
  const [data, certFile, users] = [scratch(), fileWith(cert), fileWith(`ana:${hashSync('a', 4)}`)];
  const config = `[DEFAULT]\nhttp_basic_auth_user_file = ${users}\n[api]\nenable_ssl_api = True\n[ssl]\ncert_file = ${certFile}\nkey_file = ${fileWith(key)}\n`;
  const { url } = await serve(['--data', data, '--listen', '127.0.0.1:0', '--config', fileWith(config)]);
  const rackwake = (line, env = {}) => [[...RACKWAKE, ...line.split(' ')], { env }];

  const secret = await run(...rackwake(`token create ci --role reader --project blue --expires 90d --data ${data}`));
  const asToken = rackwake(`whoami --data ${data}`, { RACKWAKE_TOKEN: secret });
  expect(await run(...asToken)).toMatch(/token:ci\nRoles +reader\nProject +blue/);
  const asAna = { RACKWAKE_URL: url, RACKWAKE_CACERT: certFile, RACKWAKE_USERNAME: 'ana', RACKWAKE_PASSWORD: 'a' };
  expect(await run(...rackwake('token list', asAna))).toMatch(/\nci +reader +blue +\d{4}-\S+ +\S+ +admin\n/);
  await run(...rackwake('token revoke ci', asAna));
  expect(await attempt(...asToken)).toMatchObject({
    status: 1,
    stderr: 'rackwake: This token is unknown or has been revoked.\n',
  });
});
