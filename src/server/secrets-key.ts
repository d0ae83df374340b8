import { randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { invalid } from '../model/problem.ts';
import { decodeText, ifExists, writePrivateFile } from '../platform/files.ts';
import { KEY_BYTES, Vault } from '../platform/vault.ts';
import type { Store } from '../store/engine.ts';
import { readMeta, takeTurn, writeMeta } from '../store/meta.ts';

async function readKey(path: string): Promise<Buffer | undefined> {
  const bytes = await ifExists(readFile(path));
  const key = bytes && Buffer.from(decodeText(bytes).trim(), 'base64');
  if (key && key.length !== KEY_BYTES)
    throw invalid(`${path} does not hold a key: it must be ${KEY_BYTES} bytes in base64.`);
  return key;
}

/** Makes the key on a database's first start. From then on it refuses any other, which could open none of the secrets. */
export async function openVault(store: Store, path: string): Promise<Vault> {
  let key = await readKey(path);
  if (!key) {
    if (await readMeta(store.read, 'secrets key')) {
      throw invalid(
        `The database's secrets are encrypted with a key that is not at ${path}. Put that file back, or point [database] secrets_key_file at it.`,
      );
    }
    key = randomBytes(KEY_BYTES);
    await writePrivateFile(path, `${key.toString('base64')}\n`);
  }
  const vault = new Vault(key);
  await store.write(async (tx) => {
    await takeTurn(tx, 'secrets key');
    const expected = await readMeta(tx, 'secrets key');
    if (!expected) await writeMeta(tx, 'secrets key', vault.keyId);
    else if (expected !== vault.keyId)
      throw invalid(`${path} is not the key that this database's secrets are encrypted with. Put the right one there.`);
  });
  return vault;
}
