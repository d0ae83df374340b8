import { expect, test } from 'vitest';
import { Ring } from './ring.ts';

const conductor = (hostname, more = {}) => ({ hostname, group: '', drivers: ['ipmi'], ...more });
const fleet = Array.from({ length: 20_000 }, (_, n) => ({
  uuid: `00000000-0000-4000-8000-${String(n).padStart(12, '0')}`,
  driver: 'ipmi',
  conductor_group: '',
}));
const ownersUnder = (names) => {
  const ring = new Ring(names.map((name) => conductor(name)));
  return fleet.map((node) => ring.ownerOf(node).hostname);
};

test.each([2, 3, 10])('of %i conductors each has about its share, and the last to join took only its own', (count) => {
  const names = Array.from({ length: count }, (_, n) => `conductor-${n}`);
  const [before, after] = [ownersUnder(names.slice(0, -1)), ownersUnder(names)];
  for (const name of names) {
    expect(Math.abs((after.filter((owner) => owner === name).length * count) / fleet.length - 1)).toBeLessThan(0.15);
  }
  expect(new Set(after.filter((owner, at) => owner !== before[at]))).toEqual(new Set([names.at(-1)]));
});

test('every process and every release places a node alike', () => {
  expect(ownersUnder(['b', 'c', 'a'])).toEqual(ownersUnder(['a', 'b', 'c']));
  expect(ownersUnder(['a', 'b', 'c']).slice(0, 24).join('')).toMatchInlineSnapshot(`"cccaccaacbccbcccabaacbcc"`);
});

test('a node goes only to a conductor of its group that has its hardware type', () => {
  const ring = new Ring([
    conductor('plain'),
    conductor('edge', { group: 'edge' }),
    conductor('other', { drivers: ['redfish'] }),
  ]);
  const ownerOf = (more) => ring.ownerOf({ ...fleet[0], ...more })?.hostname;
  const wanted = [
    {},
    { conductor_group: 'edge' },
    { driver: 'redfish' },
    { driver: 'redfish', conductor_group: 'edge' },
  ];
  expect(wanted.map(ownerOf)).toEqual(['plain', 'edge', 'other', undefined]);
});
