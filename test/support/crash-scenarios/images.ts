import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { sha256 } from '../../../src/platform/hash.ts';
import { diskHolds } from '../../../src/sim/rack.ts';
import { crashingServer } from '../crashes.ts';
import { fileServer } from '../images.ts';
import { ON_LOOPBACK } from '../server.ts';
import { IMAGE, simulatedNode } from '../simulated.ts';

export function scenarios() {
  test('an image reaches the disk through the cache, and is downloaded once', async () => {
    const file = gzipSync(IMAGE, { level: 1 });
    const { url, requests } = await fileServer({ '/os.gz': file });
    const instance_info = {
      image_source: `${url}/os.gz`,
      image_checksum: sha256(file),
      image_download_source: 'local',
    };
    const server = await crashingServer({ ...ON_LOOPBACK, 'conductor.automated_clean': false });
    const { move, disk } = await simulatedNode(server, { instance_info });
    expect(await move('n', 'provide', 'deploy')).toMatchObject({ provision_state: 'active', last_error: null });
    // The other two are the check and its repeat.
    expect([await diskHolds(disk, IMAGE), requests.length]).toEqual([true, 3]);
  });
}
