import { expect, test } from 'vitest';
import { diskInfoFrom } from './disk-flags.ts';

test('the flags for the disk become instance_info', () => {
  const before = { root_gb: 10, swap_mb: 64, ephemeral_gb: 5, capabilities: '{"a": "b"}' };
  expect(diskInfoFrom({ rootHint: ['size=>= 100', 'rotational=no'] }, before)).toEqual({
    root_device: { size: '>= 100', rotational: 'no' },
  });
  expect(diskInfoFrom({ rootGb: '20', diskLabel: 'gpt' }, before)).toEqual({
    image_type: 'partition',
    root_gb: 20,
    capabilities: { a: 'b', disk_label: 'gpt' },
  });
  expect(diskInfoFrom({ preserveEphemeral: true, swapMb: '0' }, before)).toEqual({
    ...{ image_type: 'partition', preserve_ephemeral: true },
    ...{ root_gb: 10, swap_mb: 0, ephemeral_gb: 5 },
  });
  expect(() => diskInfoFrom({ swapMb: '64' }, before)).toThrow('need --root-gb');
  expect(() => diskInfoFrom({ rootGb: '1.5' }, {})).toThrow('--root-gb');
  for (const rootHint of [['sda'], ['serail=A'], ['serial=A', 'serial=B']])
    expect(() => diskInfoFrom({ rootHint }, {})).toThrow('--root-hint');
});
