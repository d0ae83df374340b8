/** What a rendered template says about which disks Anaconda may use. Pure. */
import type { Kickstart } from '../../formats/kickstart/parse.ts';
import type { Statement } from '../../formats/kickstart/statement.ts';
import { parseList } from '../../model/parse.ts';

export interface OwnDisks {
  /** From every `ignoredisk --drives`, though Anaconda alone would heed only the last. */
  readonly ignored: readonly string[];
  /** From `ignoredisk --only-use`, with each alternative by itself and no `/dev/`. */
  readonly only: readonly string[];
  readonly attachesSan: boolean;
  /** A `%pre` writes an `ignoredisk`, and only the installer will see which. */
  readonly scripted: boolean;
  /** The files and URLs that bring more commands. */
  readonly includes: readonly string[];
  /** Nothing in it stands against putting all on the disk of the root device hints. */
  readonly oneDisk: boolean;
}

export const LEAVES_IT_TO_US: OwnDisks = {
  ignored: [],
  only: [],
  attachesSan: false,
  scripted: false,
  includes: [],
  oneDisk: true,
};

export function ownDisksOf({ sections, includes }: Kickstart, statements: readonly Statement[]): OwnDisks {
  const listed = (option: string): string[] =>
    statements.flatMap(({ name, options }) => (name === 'ignoredisk' ? parseList(options.get(option) ?? '') : []));
  const uses = (command: RegExp): boolean => statements.some(({ name }) => command.test(name));
  const inSection = (at: number): boolean => sections.some(({ line, body }) => at > line && at <= line + body.length);
  const early = sections.filter(({ name }) => name === '%pre').flatMap(({ body }) => body);
  const writes = (command: RegExp): boolean => early.some((line) => command.test(line.replace(/(^|\s)#.*/, '')));

  const scripted = writes(/\bignoredisk\s/);
  const attachesSan = uses(/^(iscsi|fcoe|zfcp)$/) || writes(/^\s*(iscsi|fcoe|zfcp)\s/);
  const namesDisks = statements.some(({ options }) => options.has('--ondisk') || options.has('--onpart'));
  return {
    ignored: listed('--drives'),
    only: listed('--only-use').flatMap((name) => name.split('|').map((one) => one.replace(/^\/dev\//, ''))),
    attachesSan,
    scripted,
    includes: includes.filter(({ line }) => !inSection(line)).flatMap(({ words }) => words.slice(0, 1)),
    oneDisk: !(scripted || attachesSan || namesDisks || uses(/^(ignoredisk|raid)$/)),
  };
}
