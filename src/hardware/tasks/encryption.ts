import type { Sequence } from '../../drivers/redfish/sequence.ts';
import type { Params } from '../../model/hardware/params.ts';
import { raidControllers } from '../../model/hardware/volumes.ts';
import { invalid } from '../../model/problem.ts';
import type { Outcome } from '../../model/step.ts';
import { DONE } from '../../model/step.ts';
import { keyStateOf, setKey } from '../../protocols/redfish/encryption.ts';
import type { BuiltIn, Subject, Work } from '../subject.ts';
import { begin, carryOn, leave, redfishOf, setOutputs } from '../subject.ts';
import { randomPassword } from './passwords.ts';
import { controllersOf } from './raid.ts';

/** A key that nobody asked for, with a password that nobody has, would make drives unreadable elsewhere. */
const isWanted = (params: Params): boolean =>
  Boolean(params.get('raid-encryption-key') ?? params.get('raid-encryption-password')) ||
  params.get('raid-encryption-password-save') ||
  params.get('raid-target-config').some(({ Encrypt }) => Encrypt);

type Keyless = { id: string; path: string };

async function keyless(subject: Subject): Promise<Keyless[]> {
  const machine = redfishOf(subject, 'raid');
  const found = [];
  for (const { id, path } of raidControllers(await controllersOf(subject)))
    found.push({ id, path, state: await keyStateOf(machine, path) });
  if (found.every(({ state }) => state === 'unable'))
    throw invalid(
      'No controller takes an encryption key over Redfish. Set raid-skip-encryption, or use a task of your own.',
    );
  return found.filter(({ state }) => state === 'unset').map(({ id, path }) => ({ id, path }));
}

function keyOf({ params, record }: Subject): string {
  const key = params.get('raid-encryption-key') ?? record.identity?.serial;
  if (!key) throw invalid('The machine shows no serial number to use as the key. Set raid-encryption-key.');
  return key;
}

type Order = { controllers: Keyless[]; key: string; password: string };

const keying: Sequence<Order, null> = {
  plan: async () => null,
  changes: ({ machine }, _, { controllers, key, password }) =>
    controllers.map(({ id, path }) => ({
      what: `set the encryption key of ${id}`,
      reboot: false,
      inDoubt: 'look',
      send: () => setKey(machine, path, key, password),
      lacking: async () => ((await keyStateOf(machine, path)) === 'set' ? undefined : `${id} still has no key.`),
    })),
};

type Memory = { work: Work | null };

export const raidEncryption: BuiltIn<Memory> = {
  async compare(subject) {
    const controllers = isWanted(subject.params) ? await keyless(subject) : [];
    if (controllers.length > 0) keyOf(subject);
    return controllers.map(({ id }) => ({ kind: 'encryption key', name: `of ${id}`, have: null, want: 'set' }));
  },

  async run(turn): Promise<Outcome<Memory>> {
    const { memory, params } = turn;
    if (memory?.work) {
      const outcome = await carryOn(keying, turn, memory, memory.work);
      if (outcome) return outcome;
    } else {
      if (!isWanted(params)) return DONE;
      // It may be listed in another stage, or be a prerequisite there.
      if (!turn.permit.data) return leave(turn, 'RAID is left alone where there may be data');
      const controllers = await keyless(turn);
      if (controllers.length > 0) {
        const given = params.get('raid-encryption-password');
        const order: Order = { controllers, key: keyOf(turn), password: given ?? randomPassword() };
        // It is stored before any controller hears of it.
        if (!given && params.get('raid-encryption-password-save'))
          setOutputs(turn, { 'raid-encryption-password': order.password });
        return { kind: 'again', memory: { work: begin(turn, order) } };
      }
    }
    setOutputs(turn, { 'raid-skip-encryption': true });
    return DONE;
  },
};
