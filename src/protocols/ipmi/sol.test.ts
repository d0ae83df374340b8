import { randomBytes } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { simulatedBmc } from '../../../test/support/ipmi.ts';
import { PAYLOAD, payloadTypeOf } from './packet.ts';
import { SerialLink } from './sol.ts';

async function open(bmc, options = {}) {
  const end = { output: '' };
  const onData = (data) => {
    end.output += data;
  };
  end.link = await SerialLink.open(bmc.target, { timeoutMs: 20_000, keepAliveMs: 20, onData, ...options });
  onTestFinished(() => end.link.close({ handBack: true }));
  return end;
}

test('output arrives once and in order, though packets are lost, doubled and late', async () => {
  const bmc = await simulatedBmc();
  const end = await open(bmc);
  const frames = [];
  bmc.tamper = (packet) => {
    if (payloadTypeOf(packet) !== PAYLOAD.serial) return packet;
    const count = frames.push(packet);
    if (count % 11 === 0) return undefined;
    // In place of this frame, the one before it or an older one.
    return count % 13 === 0 ? frames.at(count % 2 ? -2 : -4) : packet;
  };
  const text = randomBytes(4000).toString('hex');
  bmc.serial.print(text);
  await expect.poll(() => end.output).toBe(text);
});

test('input arrives once and in order, though the BMC takes little at a time and an acknowledgement is lost', async () => {
  const bmc = await simulatedBmc();
  const { link } = await open(bmc);
  let [typed, acknowledgements] = ['', 0];
  Object.assign(bmc.serial, { room: 7, onInput: (data) => (typed += data) });
  bmc.tamper = (packet) => (payloadTypeOf(packet) === PAYLOAD.serial && ++acknowledgements === 3 ? undefined : packet);
  const [first, second] = [randomBytes(150).toString('hex'), 'and more'];
  await Promise.all([link.write(Buffer.from(first)), link.write(Buffer.from(second))]);
  expect(typed).toBe(first + second);
});

test('a new link takes the port over, and the old one does not take it back as it closes', async () => {
  const bmc = await simulatedBmc();
  const [stale, fresh] = [await open(bmc), await open(bmc)];
  expect(await stale.link.ended).toContain('ended Serial-over-LAN');
  await stale.link.close({ handBack: true });
  bmc.serial.print('hello');
  await expect.poll(() => [stale.output, fresh.output]).toEqual(['', 'hello']);
});

test.each([
  ['drops the port', (bmc) => bmc.serial.drop(), 20_000, 'ended Serial-over-LAN'],
  ['restarts', (bmc) => bmc.reset(), 1500, 'did not answer'],
])('a BMC that %s without a word is found out', async (_, mishap, timeoutMs, reason) => {
  const bmc = await simulatedBmc();
  const { link } = await open(bmc, { timeoutMs });
  await link.write(Buffer.from('x'));
  mishap(bmc);
  expect(await link.ended).toContain(reason);
});
