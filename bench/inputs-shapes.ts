/** The parsers that the benchmark of inputs measures, and the shapes that it gives them. */
import { unpackConfigDrive, withNetworkData } from '../src/formats/config-drive.ts';
import { buildFat } from '../src/formats/fat/write.ts';
import { layOutIso } from '../src/formats/iso9660.ts';
import { packLogs, unpackLogs } from '../src/formats/log-archive.ts';
import { MiB } from '../src/model/size.ts';
import type { Target } from '../test/support/fuzz/target.ts';
import { TEXTS } from '../test/support/fuzz/texts.ts';

type Make = (bytes: number) => string | Buffer | Promise<string>;

export interface Reader extends Pick<Target, 'samples' | 'read' | 'usualBytes'> {
  readonly shapes?: Readonly<Record<string, Make>>;
}

const FILLERS = [' ', '\n', 'a', '0', '/', '"', '\\', '@', '*', ':', ',', '(', '[', '{'];
/** Enough to get into each part of a sample. */
const PLACES = 40;

/**
 * A sample with one long run in it, for each place between its words: of one character, of the word that follows, or
 * of the rest of the line. They make long lines, many tiny items and deep nesting. Each run ends in a character that
 * `.` does not match, which makes a careless regular expression go back over it.
 */
export function runsIn({ samples }: Reader): Record<string, (bytes: number) => string> {
  const places = samples
    .map(String)
    .flatMap((sample, number) =>
      [...sample.matchAll(/\w+|\W/g)].map(({ 0: word, index }) => ({ sample, number, word, index })),
    );
  const chosen = places.filter(
    (_, at) => Math.floor((at * PLACES) / places.length) > Math.floor(((at - 1) * PLACES) / places.length),
  );
  return Object.fromEntries(
    chosen.flatMap(({ sample, number, index }) => {
      const [before, after] = [sample.slice(0, index), sample.slice(index)];
      const own = [/^\W?\w*\W?/, /^.*\n?/].map((pattern) => pattern.exec(after)?.[0] || ' ');
      const line = `${before.slice(before.lastIndexOf('\n') + 1)}${own[1]}`;
      return [...FILLERS, ...own, line].map((filler): [string, (bytes: number) => string] => [
        `a run of ${JSON.stringify(filler.slice(0, 20))} at ${index} of sample ${number + 1}`,
        (bytes) => `${before}${filler.repeat(bytes / filler.length)}!\u2028!${after}`,
      ]);
    }),
  );
}

/** A small file for each KiB, at the paths that `pathOf` gives. */
const filesFor = (bytes: number, pathOf: (n: number) => string): [string, Buffer][] =>
  Array.from({ length: bytes / 1024 }, (_, n) => [pathOf(n), Buffer.from('{}')]);

export const isoOf = (files: readonly [string, Buffer][]): Buffer =>
  Buffer.concat(
    layOutIso<Buffer>({
      label: 'config-2',
      publisher: '',
      files: Object.fromEntries(files.map(([path, bytes]) => [path, [bytes]])),
    }),
  );

export const READERS: Readonly<Record<string, Reader>> = {
  ...TEXTS,
  'config drive': {
    samples: [],
    read: async (bytes) => withNetworkData(await unpackConfigDrive(bytes), () => ({})),
    usualBytes: 450 * 1024,
    shapes: {
      usual: (bytes) => isoOf(filesFor(bytes, (n) => `openstack/content/${n}`)),
      'many folders': (bytes) => isoOf(filesFor(bytes, (n) => `d${n}/file`)),
      FAT: (bytes) => {
        const files = new Map(filesFor(bytes, (n) => `openstack/content/${n}`));
        return buildFat({ label: 'config-2', serial: 1, size: 64 * MiB, sectorSize: 512, files });
      },
    },
  },
  'log archive': {
    samples: [],
    read: (bytes) => unpackLogs(String(bytes)),
    usualBytes: 2 * MiB,
    shapes: { usual: (bytes) => packLogs([{ name: 'journal', text: 'kernel: eth0 is up\n'.repeat(bytes / 19) }]) },
  },
};
