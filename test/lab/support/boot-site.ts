/** For tests of how a machine boots. A ramdisk that only prints its command line is far cheaper than the agent. */

import { execSync } from 'node:child_process';
import { copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { serve } from '../../support/programs.ts';
import { scratch } from '../../support/scratch.ts';
import { apiIn, nodeAt } from './api.ts';
import { virtualMachine } from './machine.ts';
import { SERVE_MACHINES } from './network.ts';

export const TINY_IS_UP = 'The tiny ramdisk is up';

/** Package sources. */
export const DEBIAN_13 = join(import.meta.dirname, 'debian-13.list');

const INIT = `#!/busybox sh
/busybox mount -t proc proc /proc
echo "Its command line: $(/busybox cat /proc/cmdline)"
echo ${TINY_IS_UP}
exec /busybox sleep 86400
`;

/** Puts the agent's kernel and the tiny ramdisk among the images, as `kernel` and `ramdisk`. */
export function addTinyLinux(data) {
  const [root, images] = [scratch(), join(data, 'images')];
  for (const folder of [images, join(root, 'proc')]) mkdirSync(folder, { recursive: true });
  copyFileSync('/bin/busybox', join(root, 'busybox'));
  writeFileSync(join(root, 'init'), INIT, { mode: 0o755 });
  writeFileSync(
    join(images, 'ramdisk'),
    execSync('find . | cpio -o -H newc --quiet | zstd -q', { cwd: root, maxBuffer: 2 ** 24 }),
  );
  copyFileSync(join(data, 'boot/agent.kernel'), join(images, 'kernel'));
}

/** A server, and a QEMU machine that is manageable in it as `vm`. */
export async function bootSite(net, data, hardware, { node = {}, flags = SERVE_MACHINES, console = 'ttyS0' } = {}) {
  const env = {
    RACKWAKE_PXE__KERNEL_APPEND_PARAMS: `console=${console} quiet`,
    RACKWAKE_CONDUCTOR__AUTOMATED_CLEAN: 'false',
    RACKWAKE_INSPECTOR__LLDP_TIMEOUT: '0',
  };
  const server = await serve(['--data', data, '--no-auth', ...flags], { prefix: net.prefix, env });
  const machine = await virtualMachine(net, hardware);

  const call = apiIn(net, { url: server.url });
  const { show, settled, enrol, journal } = nodeAt(call);
  async function order(what, body) {
    await call('PUT', `/v1/nodes/vm/states/${what}`, body);
    expect((await settled()).last_error).toBeNull();
  }
  async function move(...targets) {
    for (const target of targets) await order('provision', { target });
  }

  await enrol(hardware.firmware, node);
  await move('manage');
  return {
    ...{ server, machine, call, show, journal, move },
    set: (path, value) => call('PATCH', '/v1/nodes/vm', [{ op: 'add', path, value }]),
    async restart(device?) {
      if (device) await call('PUT', '/v1/nodes/vm/management/boot_device', { boot_device: device });
      await order('power', { target: 'power off' });
      machine.clearConsole();
      await order('power', { target: 'power on' });
    },
  };
}
