import { conflict, messageOf } from '../../model/problem.ts';
import { rotateKey } from '../../site/key-rotation.ts';
import { dialectAt, InUse } from '../../store/location.ts';
import { openExistingStore } from '../../store/open.ts';
import { alone, scrub } from '../../store/upkeep.ts';
import { printJson } from '../terminal.ts';
import type { DatabaseOptions } from './holdings.ts';
import { findHoldings } from './holdings.ts';

export async function rotateKeyCommand(options: DatabaseOptions): Promise<void> {
  const { database, keyFile } = await findHoldings(options);
  const store = await openExistingStore(database).catch((error: unknown) => {
    if (!(error instanceof InUse)) throw error;
    throw conflict(`Only one process may write to ${database}. Stop the server, run this again, then start it.`);
  });
  const report = (doing: string): void => console.error(`${doing}…`);
  const rotated = await alone(database, 'key rotation', () => rotateKey({ store, keyFile, report })).finally(() =>
    store.close(),
  );
  const isShared = dialectAt(database) === 'postgres';
  if (!isShared) {
    await scrub(database).catch((error: unknown) =>
      console.error(`Warning: the file's free space may still hold values under the old key. ${messageOf(error)}`),
    );
  }
  if (options.json) return printJson(rotated);
  const lines = [
    `Every secret is now sealed with the key ${rotated.key_id}, in ${keyFile}. Keep a copy of it, and make a new backup.`,
    `Earlier backups need the old key, ${rotated.old_key_id}. It is in ${rotated.retired_file}: take that off this host.`,
    ...(isShared ? [`Copy ${keyFile} to the other hosts once more, so that they forget the old key.`] : []),
  ];
  console.log(lines.join('\n'));
}
