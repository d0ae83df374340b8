import { randomBytes } from 'node:crypto';
import { invalid } from '../model/problem.ts';
import type { Ticker } from '../platform/clock.ts';
import { every } from '../platform/clock.ts';
import { createKeyFile, keysNamed, readKeyFile } from '../platform/key-file.ts';
import { KEY_BYTES, keyIdOf, keyringOf, Vault } from '../platform/vault.ts';
import type { Services } from '../provisioning/services.ts';
import { KEY_POLL_MS } from '../site/key-rotation.ts';
import type { Store } from '../store/engine.ts';
import { changeKeyState, neededKeys, readKeyState } from '../store/key-state.ts';

/** Makes the key on a database's first start. From then on it refuses any other, which could open none of the secrets. */
export async function openVault(store: Store, path: string): Promise<Vault> {
  const fresh = randomBytes(KEY_BYTES);
  if (!(await readKeyState(store.read))) await createKeyFile(path, keyringOf([fresh]));
  const keys = await readKeyFile(path);
  if (!keys) {
    throw invalid(
      `The database's secrets are encrypted with a key that is not at ${path}. Put that file back, or point [database] secrets_key_file at it.`,
    );
  }
  const [first = keyIdOf(fresh)] = keys.keys();
  const state = await store.write((tx) => changeKeyState(tx, (known) => known ?? { current: first }));
  if (neededKeys(state).some((id) => !keys.has(id)))
    throw invalid(`${path} is not the key that this database's secrets are encrypted with. Put the right one there.`);
  return new Vault(fresh).use(state.current, keys);
}

/** Has a running process take part in `rackwake rotate-key`: it changes keys when the database does, or objects. */
export function followKeyRotation(
  { store, vault, settings, folder, log }: Pick<Services, 'store' | 'vault' | 'settings' | 'folder' | 'log'>,
  pollMs: number = KEY_POLL_MS,
): Ticker {
  const path = settings.database.secrets_key_file ?? folder.secretsKey;
  const { host } = settings.DEFAULT;

  async function look(): Promise<void> {
    const state = await readKeyState(store.read);
    if (!state) return;
    // A file that is half copied, or the wrong one, must not take away a key that is in use.
    const inFile = (await readKeyFile(path).catch(() => undefined)) ?? new Map();
    vault.use(state.current, new Map([...keysNamed(neededKeys(state), vault.keys), ...inFile]));
    const { next } = state;
    if (!next || inFile.has(next) || state.lacking?.includes(host)) return;
    log.warn(`The secrets key is to be replaced, and ${path} does not have the new one yet`);
    await store.write((tx) =>
      changeKeyState(tx, (now = state) =>
        now.next === next ? { ...now, lacking: [...new Set([...(now.lacking ?? []), host])] } : now,
      ),
    );
  }

  // On SQLite no rotation can run beside a server.
  if (store.read.dialect === 'sqlite') return { stop: async () => {} };
  return every(pollMs, look, (err) => log.debug({ err }, 'Could not look for a change of the secrets key'));
}
