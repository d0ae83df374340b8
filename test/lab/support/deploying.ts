import { copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { run } from '../../support/programs.ts';
import { nodeAt } from './api.ts';
import { dataFolderWith } from './boot-files.ts';
import { virtualMachine } from './machine.ts';
import { SERVER_ADDRESS } from './network.ts';
import { site } from './site.ts';

export const MAKE_DISK_IMAGE = join(import.meta.dirname, 'make-disk-image');

/** A server and a QEMU machine, enrolled as `vm`, that is deployed without being cleaned first. */
export async function deployable(bootFiles, hardware, fields = {}, settings = {}) {
  const data = dataFolderWith(bootFiles);
  const images = join(data, 'images');
  mkdirSync(images, { recursive: true });
  const lab = await site(data, {
    RACKWAKE_CONDUCTOR__AUTOMATED_CLEAN: 'false',
    RACKWAKE_CONDUCTOR__DEPLOY_CALLBACK_TIMEOUT: '900',
    ...settings,
  });
  await lab.serve();
  const machine = await virtualMachine(lab.net, hardware);

  const { enrol, move } = nodeAt(lab.api);
  await enrol(hardware.firmware, fields);

  return {
    ...lab,
    data,
    images,
    machine,
    move,
    /** Saves a file, and returns its path. */
    file(name, content) {
      writeFileSync(join(data, name), content);
      return join(data, name);
    },
    /** `rackwake node deploy` with an image of the server's own, which is copied there if `from` is given. */
    async deploy(name, flags, from?) {
      if (from) copyFileSync(from, join(images, name));
      const [checksum] = (await run(['sha256sum', join(images, name)])).split(' ');
      const url = `http://${SERVER_ADDRESS}:6388/images/${name}`;
      await lab.rackwake(`node deploy vm --yes --image ${url} --checksum ${checksum} ${flags}`.trim());
    },
  };
}
