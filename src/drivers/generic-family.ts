/** What depends neither on the kind of BMC nor on the agent. */
import { absent } from './absent.ts';
import { setConsole } from './console/steps.ts';
import type { Family } from './family.ts';
import { ALWAYS_VALID } from './interfaces.ts';
import { attachMedia, detachMedia, setBootMode, setSecureBoot } from './management/steps.ts';
import { unswitched } from './network/unswitched.ts';
import { resetPower, setPower } from './power/steps.ts';
import { runTask } from './tasks.ts';
import { callVendorMethod } from './vendor/steps.ts';

export const GENERIC: Family = {
  anyHardware: {
    bios: ['no-bios'],
    console: ['no-console'],
    firmware: ['no-firmware'],
    inspect: ['no-inspect'],
    network: ['noop', 'flat'],
    raid: ['no-raid'],
    rescue: ['no-rescue'],
    storage: ['noop'],
    vendor: ['no-vendor'],
  },
  implementations: {
    bios: { 'no-bios': absent('bios') },
    console: { 'no-console': absent('console') },
    firmware: { 'no-firmware': absent('firmware') },
    inspect: { 'no-inspect': absent('inspect') },
    network: { noop: unswitched, flat: unswitched },
    raid: { 'no-raid': absent('raid') },
    rescue: { 'no-rescue': absent('rescue') },
    storage: { noop: ALWAYS_VALID },
    vendor: { 'no-vendor': absent('vendor') },
  },
  steps: [
    ...[setPower, resetPower, runTask],
    ...[setBootMode, setSecureBoot, attachMedia, detachMedia, setConsole, callVendorMethod],
  ],
};
