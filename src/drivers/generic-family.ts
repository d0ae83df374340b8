/** What does not depend on the kind of BMC. */
import { absent } from './absent.ts';
import { ipxe } from './boot/ipxe.ts';
import { prepareBoot, startBoot } from './boot/steps.ts';
import { setConsole } from './console/steps.ts';
import { awaitAgent, executeAgentStep, flushAgent, planAgentSteps } from './deploy/agent-steps.ts';
import { direct } from './deploy/direct.ts';
import type { Family, HardwareType } from './family.ts';
import { agentInspect } from './inspect/agent.ts';
import { ALWAYS_VALID } from './interfaces.ts';
import { attachMedia, detachMedia, setBootMode, setSecureBoot } from './management/steps.ts';
import { resetPower, setPower } from './power/steps.ts';
import { runTask } from './tasks.ts';
import { callVendorMethod } from './vendor/steps.ts';

/** Every hardware type takes these, after its own. */
export const FOR_ANY_HARDWARE: HardwareType = {
  bios: ['no-bios'],
  boot: ['ipxe'],
  console: ['no-console'],
  deploy: ['direct'],
  firmware: ['no-firmware'],
  inspect: ['no-inspect', 'agent', 'inspector'],
  management: [],
  network: ['noop', 'flat'],
  power: [],
  raid: ['no-raid'],
  rescue: ['no-rescue'],
  storage: ['noop'],
  vendor: ['no-vendor'],
};

export const GENERIC: Family = {
  implementations: {
    bios: { 'no-bios': absent('bios') },
    boot: { ipxe },
    console: { 'no-console': absent('console') },
    deploy: { direct },
    firmware: { 'no-firmware': absent('firmware') },
    // "inspector" is its name from when a separate service did the work.
    inspect: { 'no-inspect': absent('inspect'), agent: agentInspect, inspector: agentInspect },
    network: { noop: ALWAYS_VALID, flat: ALWAYS_VALID },
    raid: { 'no-raid': absent('raid') },
    rescue: { 'no-rescue': absent('rescue') },
    storage: { noop: ALWAYS_VALID },
    vendor: { 'no-vendor': absent('vendor') },
  },
  steps: [
    ...[setPower, resetPower, prepareBoot, startBoot, runTask],
    ...[awaitAgent, planAgentSteps, executeAgentStep, flushAgent],
    ...[setBootMode, setSecureBoot, attachMedia, detachMedia, setConsole, callVendorMethod],
  ],
};
