import { join } from 'node:path';
import { expect, test } from 'vitest';
import { GiB } from '../../src/model/size.ts';
import { run } from '../support/programs.ts';
import { slimBootFiles } from './support/boot-files.ts';
import { debianRoot } from './support/debian.ts';
import { deployable, MAKE_DISK_IMAGE } from './support/deploying.ts';

const bootFiles = slimBootFiles();
const debian = debianRoot();

const USER_DATA = '#cloud-config\r\nwrite_files:\r\n  - {path: /etc/greeting, content: "Grüße, $HOME"}\r\n';

test('Debian with cloud-init grows its root, and lets the holder of the key in', async () => {
  const { deploy, data, images, file, net, machine } = await deployable(bootFiles, { firmware: 'bios' });
  const key = join(data, 'id');
  await run(['ssh-keygen', '-q', '-t', 'ed25519', '-N', '', '-f', key]);
  await run([MAKE_DISK_IMAGE, debian, join(images, 'debian.raw'), 'gpt']);
  await deploy('debian.raw', `--ssh-key ${key}.pub --hostname web1 --user-data ${file('user-data', USER_DATA)}`);
  await machine.shows('Debian is up on bios');

  const options = ['BatchMode=yes', 'ConnectTimeout=30', 'StrictHostKeyChecking=no', 'UserKnownHostsFile=/dev/null'];
  const login = ['ssh', '-F', '/dev/null', '-i', key, ...options.map((option) => `-o${option}`), 'debian@10.77.0.100'];
  await expect
    .poll(async () => (await net.attempt([...login, 'true'])).status, { timeout: 600_000, interval: 3000 })
    .toBe(0);
  const commands = [
    'hostname',
    'cat /run/cloud-init/cloud-id',
    'cat /etc/greeting; echo',
    'findmnt -bno SIZE /',
    'sudo base64 -w0 /var/lib/cloud/instance/user-data.txt',
  ];
  const [hostname, source, greeting, size, userData] = (await net.run([...login, commands.join('; ')])).split('\n');
  expect([hostname, source, greeting]).toEqual(['web1', 'configdrive', 'Grüße, $HOME']);
  expect(Number(size)).toBeGreaterThan(4.5 * GiB);
  expect(String(Buffer.from(userData, 'base64'))).toBe(USER_DATA);
});
