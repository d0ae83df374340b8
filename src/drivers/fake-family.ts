import { fakeBios } from './bios/fake.ts';
import { fakeBoot } from './boot/fake.ts';
import { fakeConsole } from './console/fake.ts';
import { fakeDeploy } from './deploy/fake.ts';
import { fakeStep, fakeWork } from './fake.ts';
import type { Family } from './family.ts';
import { fakeFirmware } from './firmware/fake.ts';
import { ALWAYS_VALID } from './interfaces.ts';
import { fakeManagement } from './management/fake.ts';
import { fakePower } from './power/fake.ts';
import { fakeRaid } from './raid/fake.ts';
import { fakeRescue } from './rescue/fake.ts';
import { fakeVendor } from './vendor/fake.ts';

export const FAKE: Family = {
  implementations: {
    bios: { fake: fakeBios },
    boot: { fake: fakeBoot },
    console: { fake: fakeConsole },
    deploy: { fake: fakeDeploy },
    firmware: { fake: fakeFirmware },
    inspect: { fake: { ...ALWAYS_VALID, inspect: () => fakeWork('Fake inspection') } },
    management: { fake: fakeManagement },
    power: { fake: fakePower },
    raid: { fake: fakeRaid },
    rescue: { fake: fakeRescue },
    // As in Ironic, a new fake node gets noop.
    storage: { noop: ALWAYS_VALID, fake: ALWAYS_VALID },
    vendor: { fake: fakeVendor },
  },
  steps: [fakeStep],
};
