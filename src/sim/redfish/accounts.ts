import * as z from 'zod';
import type { JsonObject } from '../../model/json.ts';
import type { Context } from './context.ts';
import { accept, Refusal, ROOT } from './tree.ts';

export interface Account {
  readonly username: string;
  readonly password: string;
}

const ACCOUNTS = `${ROOT}/AccountService/Accounts`;
const DELL_SLOTS = 4;
const LENGTH = { MinPasswordLength: 8, MaxPasswordLength: 20 };

const fields = z.strictObject({
  UserName: z.string(),
  Password: z.string().min(LENGTH.MinPasswordLength).max(LENGTH.MaxPasswordLength),
  RoleId: z.string(),
  Enabled: z.boolean(),
});
type Slot = z.output<typeof fields>;

const EMPTY: Slot = { UserName: '', Password: '', RoleId: 'None', Enabled: false };

/** A Dell has a fixed row of slots. The others make an account on a POST. */
export class Accounts {
  readonly slots: Slot[] = [];
  /** How many logins have been refused. */
  refusals = 0;
  readonly link: JsonObject;
  readonly #context: Context;

  constructor(context: Context, { username, password }: Account) {
    const { tree, personality } = context;
    this.#context = context;
    const first = { UserName: username, Password: password, RoleId: 'Administrator', Enabled: true };
    for (const slot of personality.jobs ? [EMPTY, first, ...Array(DELL_SLOTS - 2).fill(EMPTY)] : [first])
      this.#add(slot);
    const post = ({ body }: { body: JsonObject }): void =>
      this.#add({ Enabled: true, ...accept(fields.omit({ Enabled: true }), body) });
    this.link = tree.fixed(`${ROOT}/AccountService`, 'AccountService.v1_10_0', {
      ...LENGTH,
      Accounts: tree.collection(ACCOUNTS, 'ManagerAccount', personality.jobs ? {} : { post }),
    });
  }

  admits(username: unknown, password: unknown): boolean {
    const known = this.slots.some((slot) => slot.Enabled && slot.UserName === username && slot.Password === password);
    if (!known) this.refusals++;
    return known;
  }

  #add(given: Slot): void {
    if (given.UserName && this.slots.some(({ UserName }) => UserName === given.UserName))
      throw new Refusal(409, 'ResourceAlreadyExists', 'That user exists.');
    const slot = { ...given };
    this.#context.tree.add(`${ACCOUNTS}/${this.slots.push(slot)}`, {
      type: 'ManagerAccount.v1_8_0',
      get: () => ({ ...slot, Password: null }),
      patch: ({ body }) => void Object.assign(slot, accept(fields.partial(), body)),
    });
  }
}
