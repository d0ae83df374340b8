import { existsSync, statSync } from 'node:fs';
import { missingBootFiles } from '../../artifacts/boot-files.ts';
import { sum } from '../../model/lists.ts';
import { formatSize } from '../../model/size.ts';
import type { DataFolder } from '../../platform/data-folder.ts';
import type { Contents } from '../../site/backup.ts';
import { backUp, checkBackup, restore } from '../../site/backup.ts';
import { shownLocation } from '../../store/location.ts';
import { formatTable, printJson } from '../terminal.ts';
import type { DatabaseOptions } from './holdings.ts';
import { findHoldings } from './holdings.ts';
import { exitOnSignal } from './signals.ts';

function describe(file: string, { created_at, release, rows }: Contents): string[][] {
  const total = sum(Object.values(rows));
  return [
    ['Backup', `${file}, ${formatSize(statSync(file).size)}`],
    ['Made', `${created_at.slice(0, 19).replace('T', ' ')} UTC, by release ${release}`],
    ['Holds', `nodes: ${rows.nodes}, runs under way: ${rows.runs}, rows in all: ${total}`],
  ];
}

const keyRow = ({ holds_key, key_ids }: Contents, where: string): string[] => [
  'Secrets key',
  holds_key
    ? 'IN THIS FILE. Whoever reads it has every BMC password'
    : `NOT in this file. A restore needs the key ${key_ids.join(' and ')}${where}`,
];

export async function backupCommand(file: string, options: DatabaseOptions & { withKey?: boolean }): Promise<void> {
  const holdings = await findHoldings(options);
  exitOnSignal();
  const contents = await backUp(holdings, file, options.withKey ?? false);
  const database = shownLocation(holdings.database);
  if (options.json) return printJson({ file, database, ...contents });
  const key = keyRow(contents, `: keep a copy of ${holdings.keyFile} somewhere else`);
  console.log(formatTable([['Database', database], ...describe(file, contents), key]));
}

/** What a site needs that no backup holds. */
function stillToDo(folder: DataFolder, database: string): string[] {
  return [
    !existsSync(folder.clouds) &&
      `Copy the administrator's clouds.yaml to ${folder.root}, or start the server once with --reset-admin.`,
    missingBootFiles(folder.boot).length > 0 && `Copy the boot files to ${folder.boot}, or run \`rackwake setup\`.`,
    !existsSync(folder.images) && `Copy your images to ${folder.images}.`,
    database !== folder.database &&
      existsSync(folder.database) &&
      `Move ${folder.database} away: a server or backup that is not told of the new database would use it.`,
  ].filter((line) => typeof line === 'string');
}

export async function restoreCommand(
  file: string,
  options: DatabaseOptions & { key?: string; check?: boolean },
): Promise<void> {
  if (options.check) {
    const contents = await checkBackup(file);
    if (options.json) return printJson({ file, ...contents });
    return console.log(`${formatTable([...describe(file, contents), keyRow(contents, '')])}\nThe file is whole.`);
  }
  const holdings = await findHoldings(options);
  const contents = await restore(holdings, file, options.key);
  const database = shownLocation(holdings.database);
  const to_do = stillToDo(holdings.folder, holdings.database);
  if (options.json) return printJson({ file, database, ...contents, paused: true, to_do });
  const rows = [...describe(file, contents), ['Database', database], ['Secrets key', holdings.keyFile]];
  console.log(formatTable([...rows, ...to_do.map((line) => ['To do', line])]));
  console.log('Restored, and PAUSED. Stop every server of the old database, then run `rackwake resume`.');
}
