import type { Architecture } from '../model/architecture.ts';
import { invalid } from '../model/problem.ts';

const DYNAMIC_SECTION = 6;
const SECTION_BYTES = 64;
const NEEDED = 1n;
const MACHINES: Readonly<Record<number, Architecture>> = { 62: 'x86_64', 183: 'arm64' };

const isElf = (program: Buffer): boolean =>
  program.length >= 64 && program.toString('latin1', 0, 6) === '\x7fELF\x02\x01';

export const architectureOf = (program: Buffer): Architecture | undefined =>
  isElf(program) ? MACHINES[program.readUInt16LE(18)] : undefined;

/** The shared libraries that a 64-bit, little-endian program names. Unlike `ldd` this runs nothing, so any architecture will do. */
export function neededLibraries(program: Buffer): string[] {
  if (!isElf(program)) return [];
  function within(at: number, length: number): number {
    if (at + length > program.length) throw invalid('A program or library is cut short or damaged.');
    return at;
  }
  const long = (at: number): number => Number(program.readBigUInt64LE(at));
  const sections = Array.from({ length: program.readUInt16LE(60) }, (_, index) => {
    const at = within(long(40) + index * program.readUInt16LE(58), SECTION_BYTES);
    const [type, link] = [program.readUInt32LE(at + 4), program.readUInt32LE(at + 40)];
    return { type, link, start: long(at + 24), size: long(at + 32) };
  });
  const dynamic = sections.find(({ type }) => type === DYNAMIC_SECTION);
  const strings = dynamic && sections[dynamic.link];
  if (!strings) return [];
  within(dynamic.start, dynamic.size);
  return Array.from({ length: dynamic.size / 16 }, (_, index) => dynamic.start + 16 * index)
    .filter((entry) => program.readBigUInt64LE(entry) === NEEDED)
    .map((entry) => within(strings.start + long(entry + 8), 1))
    .map((name) => program.toString('latin1', name, program.indexOf(0, name)));
}
