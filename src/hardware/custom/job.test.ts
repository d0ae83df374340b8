import { expect, test } from 'vitest';
import { SCHEMAS } from '../../model/hardware/content.ts';
import { Library } from '../../model/hardware/library.ts';
import { NO_HARDWARE, Params } from '../../model/hardware/params.ts';
import { cleanLog, jobFor } from './job.ts';

const library = new Library([]);
const taskWith = (fields) => SCHEMAS.task.parse({ kind: 'task', name: 't', script: 'true', ...fields });
const machine = (provision_state, params) => ({
  library,
  record: NO_HARDWARE,
  node: { uuid: 'u', name: 'n', provision_state },
  params: new Params(library, {}, [{ profile: { name: 'global', params }, reason: '' }]),
});

test("a machine that nobody has vouched for gets no URL's password", () => {
  const proxyOf = (state, url) => jobFor(machine(state, { 'proxy-servers': [url] }), taskWith({})).env.http_proxy;
  const [open, closed] = ['http://127.0.0.1:3128', 'http://ops:hunter2@127.0.0.1:3128'];
  expect([proxyOf('enroll', open), proxyOf('enroll', closed), proxyOf('cleaning', closed)]).toEqual([
    open,
    undefined,
    closed,
  ]);
  const fetching = taskWith({ files: [{ file: `${closed}/tool`, sha256: 'a'.repeat(64) }] });
  expect(() => jobFor(machine('enroll', {}), fetching)).toThrow('ops:******@127.0.0.1:3128/tool holds a secret');
  expect(jobFor(machine('cleaning', {}), fetching).files).toHaveLength(1);
});

test('a log keeps no part of a secret, however the script spelt it', () => {
  const params = {
    'raid-encryption-key': 'rack',
    'raid-encryption-password': "rack-it's",
    'bios-target-configuration': { SetupPassword: 'say"what' },
  };
  const log = String.raw`rack-it's 'rack-it'"'"'s' 'rack-it'\''s' {"SetupPassword":"say\"what"}`;
  expect(cleanLog(machine('cleaning', params), taskWith({ params: Object.keys(params) }), { log, outputs: {} })).toBe(
    `****** '******' '******' {"SetupPassword":"******"}`,
  );
});
