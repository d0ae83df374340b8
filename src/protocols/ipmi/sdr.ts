/** Sensor data records, which say what a BMC's sensors are and how to read them (IPMI 2.0, section 43). */
import { printable } from '../../model/json.ts';
import type { Health } from '../../model/node.ts';
import type { SensorKind } from './states.ts';
import { hex, sensorTypeName, stateOf, THRESHOLD } from './states.ts';

/** A reading is `(m * raw + b * 10^bExponent) * 10^exponent`. */
interface Factors {
  readonly m: number;
  readonly b: number;
  readonly bExponent: number;
  readonly exponent: number;
}

export interface Scale extends Factors {
  readonly encoding: (typeof ENCODINGS)[number];
  /** An index into the standard's functions. From NON_LINEAR up, each reading has factors of its own. */
  readonly curve: number;
}

interface SensorAddress {
  /** The controller that has it. */
  readonly owner: number;
  readonly lun: number;
  readonly number: number;
}

export interface SensorRecord extends SensorKind, SensorAddress {
  readonly name: string;
  /** It only writes to the event log, and has nothing to read. */
  readonly eventOnly: boolean;
  readonly unit: string | null;
  /** Absent from a sensor that has states and no number. */
  readonly scale: Scale | undefined;
}

export const SDR_HEADER_BYTES = 5;
export const NON_LINEAR = 0x70;

/** By record type, where its parts are. */
const LAYOUTS: Readonly<Record<number, { type: number; name: number; sharing?: number }>> = {
  1: { type: 12, name: 47 },
  2: { type: 12, name: 31, sharing: 23 },
  3: { type: 10, name: 16, sharing: 12 },
};
const FULL = 1;
const EVENT_ONLY = 3;

const ENCODINGS = ['unsigned', 'ones-complement', 'twos-complement'] as const;

const UNITS = `,celsius,fahrenheit,kelvin,volts,amperes,watts,joules,coulombs,volt-amperes,nits,lumens,lux,candelas,kPa,
  psi,newtons,cfm,rpm,hertz,microseconds,milliseconds,seconds,minutes,hours,days,weeks`.split(/,\s*/);

const CURVES: readonly ((x: number) => number)[] = [
  ...[(x: number) => x, Math.log, Math.log10, Math.log2, Math.exp, (x: number) => 10 ** x, (x: number) => 2 ** x],
  ...[(x: number) => 1 / x, (x: number) => x ** 2, (x: number) => x ** 3, Math.sqrt, Math.cbrt],
];

const signed = (value: number, bits: number): number => (value << (32 - bits)) >> (32 - bits);

/** Six bytes, the same in a record and in the answer to Get Sensor Reading Factors. */
export function decodeFactors([m = 0, mHigh = 0, b = 0, bHigh = 0, , exponents = 0]: Uint8Array): Factors {
  return {
    m: signed(m | ((mHigh >> 6) << 8), 10),
    b: signed(b | ((bHigh >> 6) << 8), 10),
    bExponent: signed(exponents, 4),
    exponent: signed(exponents >> 4, 4),
  };
}

export function convert(raw: number, { m, b, bExponent, exponent, encoding, curve }: Scale): number | null {
  const x = encoding === 'unsigned' || raw < 0x80 ? raw : raw - (encoding === 'twos-complement' ? 256 : 255);
  const linear = (m * x + b * 10 ** bExponent) * 10 ** exponent;
  const value = CURVES[curve]?.(linear) ?? linear;
  // The factors are decimal, and binary arithmetic would make 12.06 V into 12.060000000000002.
  return Number.isFinite(value) ? Number(value.toPrecision(10)) : null;
}

function decodeName(field: Buffer): string {
  const code = field[0] ?? 0;
  const bytes = field.subarray(1, 1 + (code & 0x1f));
  if (code >> 6 === 1)
    return [...bytes.toString('hex')].map((digit) => '0123456789 -.:,_'[Number(`0x${digit}`)]).join('');
  if (code >> 6 !== 2) return bytes.toString('latin1').split('\0', 1)[0] ?? '';
  const sixBitsAt = (bit: number): number =>
    (((bytes[bit >> 3] ?? 0) | ((bytes[(bit >> 3) + 1] ?? 0) << 8)) >> (bit & 7)) & 63;
  return String.fromCharCode(...Array.from({ length: (bytes.length * 8) / 6 }, (_, at) => 32 + sixBitsAt(at * 6)));
}

function unitOf([flags = 0, base = 0, modifier = 0]: Uint8Array): string | null {
  if (flags & 1) return 'percent';
  const joint = ['', ' per ', ' times '][(flags >> 1) & 3];
  return UNITS[base] ? UNITS[base] + (joint && UNITS[modifier] ? joint + UNITS[modifier] : '') : null;
}

/** A, B ... Z, AA, AB. */
const letters = (index: number): string =>
  (index < 26 ? '' : letters(Math.floor(index / 26) - 1)) + String.fromCharCode(65 + (index % 26));

/** The sensors in a record. One record may stand for several alike; those of other kinds, or cut short, for none. */
export function decodeRecord(record: Buffer): SensorRecord[] {
  const byte = (at: number): number => record[at] ?? 0;
  const layout = LAYOUTS[byte(3)];
  if (!layout || record.length <= layout.name) return [];
  const [sensorType, eventOnly] = [byte(layout.type), byte(3) === EVENT_ONLY];
  const readingType = byte(layout.type + 1);
  const unit = eventOnly ? null : unitOf(record.subarray(20));
  // Some vendors hang a number on a sensor of states, as HPE does with its fans. It then has a unit.
  const encoding = byte(3) === FULL && (readingType === THRESHOLD || unit) ? ENCODINGS[byte(20) >> 6] : undefined;
  const scale = encoding && { ...decodeFactors(record.subarray(24)), encoding, curve: byte(23) & 0x7f };
  const name = printable(decodeName(record.subarray(layout.name))).trimStart();
  const [sharing = 0, firstSuffix = 0] = layout.sharing ? record.subarray(layout.sharing) : [];
  const count = Math.max(1, sharing & 0x0f);
  return Array.from({ length: count }, (_, at) => {
    const [number, index] = [byte(7) + at, (firstSuffix & 0x7f) + at];
    const suffix = count === 1 ? '' : sharing & 0x10 ? letters(index) : index;
    return {
      name: name ? `${name}${suffix}`.trimEnd() : `${sensorTypeName(sensorType)} ${hex(number)}`,
      owner: byte(5),
      lun: byte(6) & 3,
      number,
      sensorType,
      readingType,
      eventOnly,
      unit: scale ? unit : null,
      scale,
    };
  });
}

const PAST_CRITICAL = 0b110110;
const PAST_WARNING = 0b001001;

/** From the bits of state that come with a reading. `null` where they are in the vendor's own terms. */
export function healthOf(sensor: SensorKind, bits: number): Health | null {
  if (sensor.readingType === THRESHOLD)
    return bits & PAST_CRITICAL ? 'Critical' : bits & PAST_WARNING ? 'Warning' : 'OK';
  if (!stateOf(sensor, 0)) return null;
  const healths = Array.from({ length: 15 }, (_, offset) => (bits >> offset) & 1 && stateOf(sensor, offset)?.health);
  return (['Critical', 'Warning'] as const).find((health) => healths.includes(health)) ?? 'OK';
}
