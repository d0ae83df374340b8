import { expect, test } from 'vitest';
import { problemsOf } from '../../model/problem.ts';
import { GiB } from '../../model/size.ts';
import { assertSpares } from './protection.ts';

const WWN = '0x600508b1001c2f6607d327ae65e786c6';
const drive = (id) => ({ id, bytes: 900 * GiB, type: 'ssd', serial: `S${id}`, wwn: null, model: null, vendor: null });
const volume = (id, drives, wwn = null) => ({ id, name: null, level: '0', bytes: 100 * GiB, drives, wwn });
const [named, nameless] = [volume('named', ['0'], WWN), volume('nameless', ['1'])];
const controller = { id: 'c', drives: ['0', '1', '2', '3'].map(drive), volumes: [named, nameless] };

const objection = (hints, loss) =>
  problemsOf(() =>
    assertSpares({ skip_block_devices: hints }, [controller], [{ controller, volumes: [], drives: [], ...loss }]),
  ).join();

test.each([
  [{ by_path: 'pci-0000:18:00.0-scsi-0:2:1:0' }, { volumes: [named] }, 'c/named'],
  [{ hctl: '0:2:1:0' }, { drives: ['2'] }, 'c/2'],
  [{ model: 'LOGICAL VOLUME', size: 100 }, { volumes: [named] }, 'c/named'],
  [{ serial: 'what the OS calls a volume' }, { volumes: [named] }, 'c/named'],
  [{ wwn: '0x6000000000000001' }, { volumes: [named, nameless] }, 'c/nameless'],
  [{ serial: '<or> S3 <or> what the OS calls a volume' }, { volumes: [named] }, 'c/named'],
])('%j may mean what is lost', (hints, loss, disk) => expect(objection([hints], loss)).toContain(`means ${disk},`));

test.each([
  [{ name: '/dev/sdb' }, {}],
  [
    { name: '/dev/sdb', size: '>= 2000' },
    { volumes: [named], drives: ['2'] },
  ],
  [{ serial: 'S3' }, { volumes: [named, nameless], drives: ['0', '2'] }],
  [{ serial: 'elsewhere' }, { drives: ['2'] }],
  [{ wwn: WWN }, { volumes: [nameless] }],
  [{ wwn: '0x6000000000000001' }, { volumes: [named], drives: ['0'] }],
])('%j means nothing that is lost', (hints, loss) => expect(objection([hints], loss)).toBe(''));

test('no drive counts as free beside a volume whose drives are unknown', () => {
  const opaque = { ...controller, volumes: [volume('v', [])] };
  expect(objection([], { controller: opaque, drives: ['0'] })).toContain('does not say which drives the volume v');
  expect(objection([], { controller: opaque, volumes: opaque.volumes, drives: ['0'] })).toBe('');
});
