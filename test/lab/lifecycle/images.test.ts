import { closeSync, openSync, statSync, writeFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { MiB } from '../../../src/model/size.ts';
import { sampleImage } from '../../../src/sim/rack.ts';
import { isAll, OLD } from '../../support/images.ts';
import { run } from '../../support/programs.ts';
import { slimBootFiles } from '../support/boot-files.ts';
import { deployable } from '../support/deploying.ts';

const bootFiles = slimBootFiles();
const SIZE = 96 * MiB;

/** Deploys a mostly empty image, which `pack` makes of `disk.raw`, from the cache onto a disk full of old data. */
async function deployed(device, pack) {
  const lab = await deployable(bootFiles, { firmware: 'bios', disks: [{ gib: 5, device }] });
  const image = sampleImage(SIZE)
    .fill(0, 2 * MiB + 512, 40 * MiB)
    .fill(0, 42 * MiB, SIZE - 4096);
  writeFileSync(join(lab.images, 'disk.raw'), image);
  await run(['sh', '-ec', `cd "$1"; ${pack}; sha512sum image > SUMS`, 'sh', lab.images]);
  const [disk] = lab.machine.disks;
  const file = openSync(disk.path, 'r+');
  writeSync(file, Buffer.alloc(SIZE + MiB, OLD));
  closeSync(file);

  await lab.api('PATCH', '/v1/nodes/vm', [
    { op: 'add', path: '/instance_info/image_source', value: `file://${lab.images}/image` },
    { op: 'add', path: '/instance_info/image_checksum', value: `file://${lab.images}/SUMS` },
  ]);
  for (const target of ['manage', 'provide', 'active']) await lab.move(target);
  expect(await lab.api('GET', '/v1/nodes/vm')).toMatchObject({ provision_state: 'active', last_error: null });
  expect([disk.read(0, SIZE).equals(image), isAll(disk.read(SIZE, MiB), OLD)]).toEqual([true, true]);
  expect(await lab.journal('vm')).toContain('asked for the cached image');
  return { screen: lab.machine.console(), allocated: 512 * statSync(disk.path).blocks };
}

test('a virtio disk zeroes the empty ranges of a zstd qcow2 in xz by itself', async () => {
  const pack = 'qemu-img convert -O qcow2 -c -o compression_type=zstd disk.raw q; xz -0 < q > image';
  const { screen, allocated } = await deployed('virtio-blk-pci', pack);
  expect(screen).toMatch(/The disk zeroed 91\.9 MiB by itself/);
  // QEMU passes that on as holes in the disk's file.
  expect(allocated).toBeLessThan(16 * MiB);
});

test('a SATA disk, which cannot, has them written', async () => {
  const { screen, allocated } = await deployed('ide-hd,bus=ide.0', 'zstd -q disk.raw -o image');
  expect(screen).toContain('Writing image to /dev/sda');
  expect(screen).not.toContain('The disk zeroed');
  expect(allocated).toBeGreaterThan(SIZE);
});
