import { expect, test } from 'vitest';
import { crashingServer } from '../crashes.ts';

export function scenarios() {
  test('a deploy that fails its checks ends as failed', async () => {
    const { enrol, move, url } = await crashingServer({ 'conductor.automated_clean': false });
    const instance_info = { image_source: `${url}/os.raw`, image_checksum: 'a'.repeat(64) };
    await enrol({ name: 'n', deploy_interface: 'direct', instance_info });
    expect(await move('n', 'manage', 'provide', { target: 'active', configdrive: 'aGk=' })).toMatchObject({
      provision_state: 'deploy failed',
      last_error: expect.stringContaining('not an ISO 9660 or FAT image'),
    });
  });
}
