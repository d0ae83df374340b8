import { createHmac } from 'node:crypto';
import { expect, test } from 'vitest';
import { shorts, words } from '../numbers.ts';
import { CLASS, decodeDns, encodeDns, encodeName, FLAG, TYPE } from './message.ts';
import { signatureFault } from './tsig.ts';

const KEY = { name: 'fleet', hash: 'sha256', secret: Buffer.from('shared') };
const LATE = 'signed its answer at a time more than 300 s from ours';

test.each([
  [-200, undefined],
  [200, undefined],
  [-400, LATE],
  [400, LATE],
])('an answer that is signed %i s from now', (offset, fault) => {
  const [asked, algorithm] = [Buffer.alloc(32, 1), encodeName('hmac-sha256')];
  const answer = { id: 7, opcode: 5, flags: FLAG.response, rcode: 'NOERROR', questions: [] };
  const timers = Buffer.concat([shorts(0), words(Math.floor(Date.now() / 1000) + offset), shorts(300)]);
  const variables = [encodeName(KEY.name), shorts(CLASS.ANY), words(0), algorithm, timers, shorts(0, 0)];
  const mac = createHmac(KEY.hash, KEY.secret)
    .update(Buffer.concat([shorts(32), asked, encodeDns(answer), ...variables]))
    .digest();
  const data = Buffer.concat([algorithm, timers, shorts(32), mac, shorts(7, 0, 0)]);
  const bytes = encodeDns({
    ...answer,
    additionals: [{ name: KEY.name, type: TYPE.TSIG, class: CLASS.ANY, ttl: 0, data }],
  });
  expect(signatureFault(bytes, decodeDns(bytes), KEY, asked)).toBe(fault);
});
