import type { DriverStep } from '../drivers/interfaces.ts';
import type { Json, JsonObject } from '../model/json.ts';
import { powerChange } from '../model/lifecycle.ts';
import type { NoArgs, Outcome } from '../model/step.ts';
import { assertValid } from './validation.ts';

export const verifyAccess: DriverStep<NoArgs> = {
  name: 'node.verify',
  onCrash: 'repeat',
  async run({ node, signal }, kit): Promise<Outcome<never>> {
    assertValid(kit, node, 'reach', ['power']);
    const state = await kit.interfacesOf(node).power.get({ kit, node, signal });
    return { kind: 'done', change: state ? powerChange(state) : {} };
  },
};

/** Nova relies on this: it never clears these fields itself. */
export const forgetInstance: DriverStep<NoArgs> = {
  name: 'node.forget_instance',
  onCrash: 'repeat',
  run: async ({ node }, { vault }) => ({
    kind: 'done',
    change: { ...vault.conceal({ ...vault.reveal(node), instance_info: {} }), instance_uuid: null },
  }),
};

export const PROVISIONING_STEPS: readonly DriverStep<JsonObject, Json>[] = [verifyAccess, forgetInstance];
