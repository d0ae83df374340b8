/**
 * Replaces the secrets key. A key is in the file before the database names it, and leaves the file only after the
 * database has stopped naming it. So every secret opens wherever a crash falls, and the next attempt goes on from there.
 */
import { randomBytes } from 'node:crypto';
import { conflict, invalid } from '../model/problem.ts';
import type { Run } from '../model/run.ts';
import { sleep } from '../platform/clock.ts';
import { keysNamed, readKeyFile, writeKeyFile } from '../platform/key-file.ts';
import type { Keyring } from '../platform/vault.ts';
import { KEY_BYTES, keyIdOf, Vault } from '../platform/vault.ts';
import type { Store } from '../store/engine.ts';
import type { KeyState } from '../store/key-state.ts';
import { changeKeyState, neededKeys, readKeyState } from '../store/key-state.ts';
import { rewriteEverywhere } from '../store/rewrite.ts';
import { allOf } from '../store/table.ts';
import { runs } from '../store/tables.ts';
import { executing } from '../store/upkeep.ts';

/** How often a server looks at which key it is to use. */
export const KEY_POLL_MS = 1000;
const POLLS_TO_WAIT = 5;

interface Rotation {
  readonly store: Store;
  readonly keyFile: string;
  readonly pollMs?: number;
  report(doing: string): void;
}

interface Rotated {
  readonly key_id: string;
  readonly old_key_id: string;
  readonly resealed: number;
  /** Where the old key is kept, for the backups that were made with it. */
  readonly retired_file: string;
}

/** Long enough for every server to have seen the last change. */
async function letServersFollow({ store, pollMs = KEY_POLL_MS }: Rotation): Promise<void> {
  if (store.read.dialect === 'postgres') await sleep(POLLS_TO_WAIT * pollMs);
}

/** A step works on a copy of its node and run, and may write sealed values from that copy back when it ends. */
async function letStepsEnd({ store, pollMs = KEY_POLL_MS, report }: Rotation): Promise<void> {
  if (store.read.dialect === 'sqlite') return;
  const underWay = async (): Promise<string[]> =>
    (await runs.list(store.read, allOf<Run>(executing(store.read)))).map(({ uuid, fence }) => `${uuid} ${fence}`);
  let awaited = await underWay();
  if (awaited.length > 0) report(`Waiting for steps that are under way (${awaited.length})`);
  while (awaited.length > 0) {
    await sleep(pollMs);
    const still = new Set(await underWay());
    awaited = awaited.filter((step) => still.has(step));
  }
}

/** Has every process seal with a new key, unless one of them does not have it. */
async function switchKey(rotation: Rotation, { current, next: proposed }: KeyState, keys: Keyring): Promise<void> {
  const { store, keyFile, report } = rotation;
  const key = (proposed && keys.get(proposed)) || randomBytes(KEY_BYTES);
  const next = keyIdOf(key);
  if (!keys.has(next)) await writeKeyFile(keyFile, new Map([...keys, [next, key]]));
  await store.write((tx) => changeKeyState(tx, () => ({ current, next })));
  report(`The new key ${next} is in ${keyFile}`);
  await letServersFollow(rotation);
  await store.write((tx) =>
    changeKeyState(tx, (state) => {
      if (!state?.lacking) return { current: next, previous: current };
      throw conflict(
        `These servers do not have the new key yet: ${state.lacking.join(', ')}. Copy ${keyFile} over their key files, and run this again. They need no restart.`,
      );
    }),
  );
}

async function survey({ store, keyFile }: Rotation): Promise<{ state: KeyState; keys: Keyring }> {
  const [state, keys] = [await readKeyState(store.read), await readKeyFile(keyFile)];
  if (!state) throw invalid('This database has no key yet: no server has started on it.');
  if (!keys || neededKeys(state).some((id) => !keys.has(id)))
    throw invalid(`The key that this database's secrets are encrypted with is not at ${keyFile}.`);
  return { state, keys };
}

export async function rotateKey(rotation: Rotation): Promise<Rotated> {
  const { store, keyFile, report } = rotation;
  const before = await survey(rotation);
  if (before.state.previous) report('Going on with a rotation that was interrupted');
  else await switchKey(rotation, before.state, before.keys);

  const { state, keys } = await survey(rotation);
  const { current, previous = current } = state;
  const others = [...keys.keys()].filter((id) => id !== current);
  const vault = new Vault(keys.get(current) as Buffer).use(current, keys);
  const pass = (): Promise<number> =>
    rewriteEverywhere(store, others, (text) => others.reduce((changed, id) => vault.reseal(changed, id), text));

  await letServersFollow(rotation);
  report('Sealing every secret with the new key');
  const resealed = await pass();
  do await letStepsEnd(rotation);
  while ((await pass()) > 0);

  const retired = `${keyFile}.retired`;
  await writeKeyFile(retired, new Map([...((await readKeyFile(retired)) ?? []), ...keysNamed(others, keys)]));
  await store.write((tx) => changeKeyState(tx, () => ({ current })));
  await writeKeyFile(keyFile, keysNamed([current], keys));
  return { key_id: current, old_key_id: previous, resealed, retired_file: retired };
}
