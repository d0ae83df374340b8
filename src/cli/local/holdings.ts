import type { DataFolder } from '../../platform/data-folder.ts';
import { dataFolder } from '../../platform/data-folder.ts';
import type { Holdings } from '../../site/backup.ts';
import type { SettingFlags } from './serve-settings.ts';
import { loadSettings } from './serve-settings.ts';

export interface DatabaseOptions extends Pick<SettingFlags, 'config' | 'database'> {
  readonly data?: string;
  readonly json?: boolean;
}

/** Finds the database and its key as `serve` would with the same flags. */
export async function findHoldings(options: DatabaseOptions): Promise<Holdings & { readonly folder: DataFolder }> {
  const { connection, secrets_key_file } = (await loadSettings(options, process.env)).settings.database;
  const folder = dataFolder(options.data);
  return { folder, database: connection ?? folder.database, keyFile: secrets_key_file ?? folder.secretsKey };
}
