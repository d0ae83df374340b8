/** Turns valid samples into inputs that are nearly valid, which is where parsers break. */
import fc from 'fast-check';

const NUMBERS = [
  0,
  1,
  2,
  0x7f,
  0x80,
  0xff,
  0x100,
  0x200,
  0x7fff,
  0xffff,
  2 ** 31 - 1,
  2 ** 31,
  2 ** 32 - 1,
  2 ** 53,
  -1,
];
const WORDS = [
  ...' \t\n\r\0"\'\\#%=:;,.-*&!|/@$?[]{}()<>\u00a0\u2028\ufeffé😀',
  ...['', '\r\n', '  ', '--', '---\n', '&a ', '*a', '<<: ', '? ', '!!binary ', '!!set ', '[1-3]', '{{', '}}', '%end'],
  ...['__proto__', 'constructor', 'toString', 'null', '-1', '0', '1e999', '99999999999999999999', '\\u0000', '\\ud800'],
];

const splice = (bytes, at, removed, added) =>
  Buffer.concat([bytes.subarray(0, at), added, bytes.subarray(at + removed)]);

/** Each takes its particulars from `n`. These change `bytes` itself, which is a copy. */
const OVERWRITES = {
  byte: (bytes, at, n) => Object.assign(bytes, { [at]: n }),
  bit: (bytes, at, n) => Object.assign(bytes, { [at]: bytes[at] ^ (1 << (n % 8)) }),
  step: (bytes, at, n) => Object.assign(bytes, { [at]: bytes[at] + (n % 9) - 4 }),
  number(bytes, at, n) {
    const number = Buffer.alloc(8);
    number.writeBigInt64LE(BigInt(NUMBERS[(n >> 3) % NUMBERS.length]));
    const field = number.subarray(0, 1 << (n % 4));
    (n & 4 ? field.reverse() : field).copy(bytes, at);
    return bytes;
  },
  echo(bytes, at, n, other) {
    other.subarray(0, 1 + (n % 32)).copy(bytes, at);
    return bytes;
  },
  cut: (bytes, at, n) => (n % 4 ? bytes : bytes.subarray(0, at)),
};
const SHIFTS = {
  remove: (bytes, at, n) => splice(bytes, at, 1 + (n % 16), Buffer.alloc(0)),
  insert: (bytes, at, n) => splice(bytes, at, 0, Buffer.from(WORDS[n % WORDS.length])),
  reword: (bytes, at, n) =>
    splice(
      bytes,
      at,
      /^\w*/.exec(bytes.toString('latin1', at, at + 64))[0].length,
      Buffer.from(WORDS[n % WORDS.length]),
    ),
  graft: (bytes, at, n, other) => splice(bytes, at, 0, other.subarray(0, 1 + (n % 64))),
  repeat(bytes, at, n) {
    const part = bytes.subarray(at, at + 1 + (n % 8));
    return splice(bytes, at, 0, Buffer.alloc(part.length << ((n >> 3) % 9), part.length ? part : 0));
  },
};

/** An image is mostly zeros, in which an edit changes nothing. These are the places within four bytes of something. */
function placesIn(bytes) {
  const places = [];
  for (let at = 0; at < bytes.length; at++)
    if (bytes[at] || bytes[at - 1] || bytes[at + 1] || bytes[at - 4] || bytes[at + 4]) places.push(at);
  return places;
}

export function mutantsOf({ samples, inPlace, mend = (bytes) => bytes }) {
  const seeds = samples.map((sample) => Buffer.from(sample));
  const places = seeds.map((seed) => (inPlace ? placesIn(seed) : [...seed.keys(), seed.length]));
  const pick = (seed, n) => places[seed][n % places[seed].length];
  const kinds = Object.values(inPlace ? OVERWRITES : { ...OVERWRITES, ...SHIFTS });
  const edit = fc.tuple(fc.nat(kinds.length - 1), fc.nat(), fc.nat(), fc.nat());
  const edits = fc.oneof(...[2, 8].map((maxLength) => fc.array(edit, { minLength: 1, maxLength })));
  return fc.tuple(fc.nat(seeds.length - 1), edits).map(([seed, list]) => {
    const edited = list.reduce((bytes, [kind, place, n, from]) => {
      const donor = from % seeds.length;
      const other = seeds[donor].subarray(pick(donor, from >> 4));
      return kinds[kind](bytes, Math.min(pick(seed, place), bytes.length), n, other);
    }, Buffer.from(seeds[seed]));
    return mend(edited);
  });
}
