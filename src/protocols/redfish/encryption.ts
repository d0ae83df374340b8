/** The key with which a RAID controller locks self-encrypting drives. */
import { sameWord } from './doc.ts';
import { hiding } from './errors.ts';
import type { Machine } from './machine.ts';
import { taskIn } from './tasks.ts';

const SET_KEY = 'Storage.SetEncryptionKey';

export async function keyStateOf(machine: Machine, path: string): Promise<'set' | 'unset' | 'unable'> {
  const storage = await machine.get(path);
  const dells = storage.text('Oem', 'Dell', 'DellController', 'SecurityStatus');
  if (sameWord(dells, 'SecurityKeyAssigned') || storage.text('LocalEncryptionKeyIdentifier')) return 'set';
  return sameWord(dells, 'EncryptionCapable') || storage.action(SET_KEY) ? 'unset' : 'unable';
}

/** Resolves with the task, if there is one. */
export async function setKey(machine: Machine, path: string, id: string, password: string): Promise<string | null> {
  const storage = await machine.get(path);
  const dells = await machine.find((await machine.system()).link('Oem', 'Dell', 'DellRaidService'));
  const sending = dells
    ? machine.act(dells, 'DellRaidService.SetControllerKey', { TargetFQDD: storage.id, Key: password, Keyid: id })
    : machine.act(storage, SET_KEY, { EncryptionKey: password, EncryptionKeyIdentifier: id });
  return taskIn(await sending.catch(hiding(password)));
}
