import type { Json, JsonObject } from '../model/json.ts';
import { powerChange } from '../model/lifecycle.ts';
import type { NoArgs, Outcome } from '../model/step.ts';
import { DONE } from '../model/step.ts';
import { allocations } from '../store/tables.ts';
import { onRelatives } from './family.ts';
import { INSPECTION_STEPS } from './inspection/steps.ts';
import { releaseAttachments } from './inventory/attachments.ts';
import type { ServerStep } from './services.ts';
import { assertValid } from './validation.ts';

export const verifyAccess: ServerStep<NoArgs> = {
  name: 'node.verify',
  onCrash: 'repeat',
  async run({ node, signal }, kit): Promise<Outcome<never>> {
    assertValid(kit, node, 'reach', ['power']);
    const state = await kit.interfacesOf(node).power.get({ kit, node, signal });
    return { kind: 'done', change: state ? powerChange(state) : {} };
  },
};

/** Nova relies on this: it never clears these fields itself. */
export const forgetInstance: ServerStep<NoArgs> = {
  name: 'node.forget_instance',
  onCrash: 'repeat',
  async run({ write }, { vault }): Promise<Outcome<never>> {
    write(async (tx, node) => {
      if (node.allocation_uuid) await allocations.delete(tx, { uuid: node.allocation_uuid });
      await releaseAttachments(tx, node);
      const info = vault.conceal({ ...vault.reveal(node), instance_info: {} });
      return { ...info, instance_uuid: null, instance_name: null, allocation_uuid: null, unreachable_since: null };
    });
    return DONE;
  },
};

export const PROVISIONING_STEPS: readonly ServerStep<JsonObject, Json>[] = [
  verifyAccess,
  forgetInstance,
  onRelatives,
  ...INSPECTION_STEPS,
];
