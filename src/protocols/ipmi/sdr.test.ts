import { expect, test } from 'vitest';
import { convert, decodeRecord, healthOf } from './sdr.ts';
import { decodeEntry, readLog } from './sel.ts';
import { readRepository, readSensor } from './sensors.ts';

/** A record of a type, with bytes at the given offsets and a name at its end. */
function record(type, nameAt, name, bytes = {}) {
  const made = Buffer.concat([Buffer.alloc(nameAt), Buffer.from(name)]);
  return Object.assign(made, { 3: type, 4: made.length - 5, 5: 0x20, 7: 9, 12: 1, 13: 1, ...bytes });
}
const ascii = (text) => [0xc0 | text.length, ...Buffer.from(text)];
const full = (bytes, name = ascii('T')) => decodeRecord(record(1, 47, name, { 21: 1, 24: 1, ...bytes }))[0];

test.each([
  ['as it is', {}, 200, 200],
  ["in two's complement", { 20: 0x80 }, 0xfb, -5],
  ["in one's complement", { 20: 0x40 }, 0xfa, -5],
  ['with a factor of ten bits and a negative exponent', { 24: 0x2c, 25: 0x40, 29: 0xd0 }, 11, 3.3],
  ['with a negative factor', { 24: 0xfe, 25: 0xc0 }, 10, -20],
  ['with a negative offset that has an exponent', { 26: 0xfb, 27: 0xc0, 29: 0x01 }, 70, 20],
  ['as a reciprocal', { 23: 7 }, 4, 0.25],
  ['as no number where the function has none', { 23: 7 }, 0, null],
])('a reading is converted %s', (_, bytes, raw, value) => {
  expect(convert(raw, full(bytes).scale)).toBe(value);
});

test('names come in three codes, padded or missing', () => {
  const names = [ascii('CPU 1\0\0\0'), [0x83, 0x29, 0xdc, 0xa6], [0x42, 0x12, 0xb3], [0xc0], ascii('a\u001b[2Jb')];
  expect(names.map((name) => full({}, name).name)).toEqual(['CPU 1', 'IPMI', '12-3', 'Temperature 0x09', 'a [2Jb']);
});

test('units are named, and a compact record may stand for several sensors', () => {
  expect([{ 20: 1 }, { 21: 18 }, { 20: 2, 21: 7, 22: 22 }, { 20: 0xc0 }].map((bytes) => full(bytes).unit)).toEqual([
    'percent',
    'rpm',
    'joules per seconds',
    null,
  ]);
  const shared = (sharing) =>
    decodeRecord(record(2, 31, ascii('DIMM '), sharing)).map(({ name, number }) => `${name}=${number}`);
  expect(shared({ 23: 2, 24: 1 })).toEqual(['DIMM 1=9', 'DIMM 2=10']);
  expect(shared({ 23: 0x12, 24: 25 })).toEqual(['DIMM Z=9', 'DIMM AA=10']);
});

test('health follows the thresholds that are passed, or the worst state that is set', () => {
  const healths = (sensorType, readingType, ...all) => all.map((bits) => healthOf({ sensorType, readingType }, bits));
  expect(healths(1, 1, 0xc0, 0x01, 0x08, 0x03, 0x18)).toEqual(['OK', 'Warning', 'Warning', 'Critical', 'Critical']);
  expect(healths(8, 0x6f, 0x8001, 0b101, 0b1101)).toEqual(['OK', 'Warning', 'Critical']);
  expect(healths(0xc1, 0x70, 1)).toEqual([null]);
});

test("a non-linear sensor is asked for its factors, and another controller's is not read", async () => {
  const ask = async ({ name }) => Buffer.from(name === 'Get Sensor Reading' ? [10, 0x40, 0] : [0, 3, 0, 0, 0, 0, 0]);
  expect(await readSensor(ask, full({ 23: 0x70 }))).toEqual({ value: 30, health: 'OK' });
  expect(await readSensor(ask, full({ 5: 0x2c }))).toEqual({ value: null, health: null });
});

test.each([
  [
    '0100 02 10000000 2000 04 0c 05 6f a1 00 03',
    null,
    'Critical',
    'Memory 0x05: uncorrectable ECC error (data a10003)',
  ],
  [
    '0100 02 00f15365 0100 04 0f 00 6f c0 01 ff',
    '2023-11-14T22:13:20',
    'Critical',
    'Firmware 0x00: POST error (no memory is installed)',
  ],
  ['0100 02 ffffffff 2000 04 c1 02 70 03 ff ff', null, null, 'Sensor type 0xc1 0x02: state 3 of event type 0x70'],
  [
    '0100 e1 00f15365 0102 03 04 05 06 07 08 09',
    null,
    null,
    "Vendor's record of type 0xe1 (data 00f15365010203040506070809)",
  ],
])('the event %s is put in words', (hex, time, severity, message) => {
  const at = time && `${time}.000000+00:00`;
  expect(decodeEntry(Buffer.from(hex.replaceAll(' ', ''), 'hex'), [])).toEqual({ id: '1', at, severity, message });
});

test('records that lead in a circle are read once', async () => {
  const entry = Buffer.of(7, 0, 7, 0, 2, ...Buffer.alloc(13));
  expect(await readLog(async () => entry, 5000)).toHaveLength(1);
  expect((await readRepository(async () => entry)).length).toBeLessThanOrEqual(2);
});
