import { readFile, rename, rm } from 'node:fs/promises';
import { parseDocument, stringify } from 'yaml';
import { ADMINISTRATOR, hasAdministrator, setAdministrator } from '../auth/credentials.ts';
import { OWN_CLOUD } from '../platform/data-folder.ts';
import { ifExists, writePrivateFile } from '../platform/files.ts';
import { decodeText } from '../platform/reading.ts';
import { newToken } from '../platform/vault.ts';
import type { Services } from '../provisioning/services.ts';
import { takeTurn } from '../store/meta.ts';

interface Address {
  readonly endpoint: string;
  /** A file that makes clients trust the server's certificate. */
  readonly cacert: string | undefined;
}

/** Makes the administrator on the first start, and keeps the address in its clouds.yaml current after that. */
export async function keepAdministrator(
  { store, folder }: Services,
  { endpoint, cacert }: Address,
  reset: boolean,
): Promise<void> {
  if (reset || !(await hasAdministrator(store.read))) {
    const password = newToken();
    const cloud = { auth_type: 'http_basic', auth: { endpoint, username: ADMINISTRATOR, password }, cacert };
    const draft = `${folder.clouds}.${process.pid}.new`;
    // The password is on disk before it is in force, so that a crash cannot leave one that nobody has.
    await writePrivateFile(draft, stringify({ clouds: { [OWN_CLOUD]: cloud } }));
    const first = await store.write(async (tx) => {
      // Of several processes that start together, one makes it.
      await takeTurn(tx, 'administrator');
      if (!reset && (await hasAdministrator(tx))) return false;
      await setAdministrator(tx, password);
      return true;
    });
    return first ? rename(draft, folder.clouds) : rm(draft);
  }
  const bytes = await ifExists(readFile(folder.clouds));
  const document = bytes && parseDocument(decodeText(bytes));
  const path = ['clouds', OWN_CLOUD, 'auth', 'endpoint'];
  if (document?.errors.length !== 0 || !document.hasIn(path)) return;
  const before = document.toString();
  document.setIn(path, endpoint);
  if (cacert) document.setIn(['clouds', OWN_CLOUD, 'cacert'], cacert);
  if (document.toString() !== before) await writePrivateFile(folder.clouds, document.toString());
}
