import { RESETS } from '../../model/hardware/stages.ts';
import { DONE } from '../../model/step.ts';
import type { BuiltIn } from '../subject.ts';
import { setOutputs } from '../subject.ts';
import { baselineProfile, biosBaselineTask, bmcBaselineTask, flashBaselineTask, raidBaselineTask } from './baseline.ts';
import { biosConfigure } from './bios.ts';
import { bmcConfigure } from './bmc.ts';
import { bmcCertificate } from './certificate.ts';
import { raidEncryption } from './encryption.ts';
import { flashDiscover } from './flash.ts';
import { biosInventory, bmcInventory, flashInventory, raidInventory } from './inventory.ts';
import { raidConfigure } from './raid.ts';

/** It touches no hardware. */
const clearing = (flags: readonly string[]): BuiltIn<never> => ({
  async run(turn) {
    setOutputs(turn, Object.fromEntries(flags.map((name) => [name, null])));
    return DONE;
  },
});

/** Stored runs and operators' profiles name these, so a released name stays. */
export const BUILT_IN: Readonly<Record<string, BuiltIn>> = {
  'ipmi-inventory': bmcInventory,
  'bios-current-config': biosInventory,
  'raid-inventory': raidInventory,
  'flash-inventory': flashInventory,
  'ipmi-configure': bmcConfigure,
  'ipmi-install-cert': bmcCertificate,
  'flash-discover': flashDiscover,
  'raid-enable-encryption': raidEncryption,
  'raid-configure': raidConfigure,
  'bios-configure': biosConfigure,
  'ipmi-baseline': bmcBaselineTask,
  'bios-baseline': biosBaselineTask,
  'raid-baseline': raidBaselineTask,
  'flash-baseline': flashBaselineTask,
  'baseline-profile': baselineProfile,
  ...Object.fromEntries(Object.entries(RESETS).map(([task, flags]) => [task, clearing(flags)])),
};
