import { storeBios } from '../drivers/bios/settings.ts';
import { storeFirmware } from '../drivers/firmware/components.ts';
import { bmcSerials, checkSerial, firstSerial } from '../drivers/management/serials.ts';
import type { Json, JsonObject } from '../model/json.ts';
import { powerChange } from '../model/lifecycle.ts';
import { messageOf } from '../model/problem.ts';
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
  async run({ node, signal, note, write }, kit): Promise<Outcome<never>> {
    assertValid(kit, node, 'reach', ['power']);
    const call = { kit, node, signal };
    const { power, management, bios, firmware } = kit.interfacesOf(node);
    const state = await power.get(call);

    // A BMC that hides these, as some do without a licence, can still deploy.
    const ifPossible = <T>(what: string, reading: Promise<T> | undefined): Promise<T | undefined> | undefined =>
      reading?.catch((error: unknown) => {
        signal.throwIfAborted();
        note({ kind: 'bmc', severity: 'warning', message: `Could not read ${what}: ${messageOf(error)}` });
        return undefined;
      });
    const vendor = await ifPossible('the manufacturer', management.manufacturer?.(call));
    const settings = await ifPossible('the BIOS settings', bios.read?.(call));
    const versions = await ifPossible('the firmware versions', firmware.read?.(call));
    const serials = await ifPossible('the serial number', bmcSerials(call));
    write(async (_, now) => firstSerial(now, 'bmc', serials?.[0]));
    if (vendor) write(async (_, { properties }) => ({ properties: { vendor, ...properties } }));
    if (settings) write((tx, { uuid }) => storeBios(tx, uuid, settings));
    if (versions) write((tx, { uuid }) => storeFirmware(tx, uuid, versions));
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
      return {
        ...info,
        root_disk: null,
        glance: null,
        instance_uuid: null,
        installer_report: null,
        instance_name: null,
        allocation_uuid: null,
        unreachable_since: null,
      };
    });
    return DONE;
  },
};

export const PROVISIONING_STEPS: readonly ServerStep<JsonObject, Json>[] = [
  verifyAccess,
  checkSerial,
  forgetInstance,
  onRelatives,
  ...INSPECTION_STEPS,
];
