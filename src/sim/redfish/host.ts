/** The power and boot override of one machine behind a BMC. */
import * as z from 'zod';
import type { JsonObject } from '../../model/json.ts';
import type { BootMode } from '../../model/node.ts';
import type { IpmiBootDevice } from '../../protocols/ipmi/boot-flags.ts';
import type { Faults } from './faults.ts';
import { accept, Refusal } from './tree.ts';

/** An image in a virtual drive. Each read is a request to the server that has it. */
export interface Disc {
  readonly size: number;
  read(start: number, length: number): Promise<Buffer>;
}

export interface Startup {
  readonly mode: BootMode;
  readonly cd: Disc | undefined;
}

/** What a Redfish BMC is wired to. */
export interface Machine {
  readonly on: boolean;
  /** With no `device`, the firmware follows its own order. */
  powerOn(device: IpmiBootDevice | null, startup: Startup): void;
  powerOff(): void;
}

export const RESET_TYPES = [
  ...['On', 'ForceOff', 'GracefulShutdown', 'GracefulRestart'],
  ...['ForceRestart', 'PowerCycle', 'PushPowerButton', 'Nmi'],
];

const DEVICES = { None: null, Pxe: 'pxe', Hdd: 'disk', Cd: 'cdrom', BiosSetup: 'bios' } as const;
const TARGETS = Object.keys(DEVICES) as (keyof typeof DEVICES)[];

const override = z.strictObject({
  BootSourceOverrideTarget: z.enum(TARGETS),
  BootSourceOverrideEnabled: z.enum(['Disabled', 'Once', 'Continuous']),
  BootSourceOverrideMode: z.enum(['Legacy', 'UEFI']),
});

export class Host {
  readonly machine: Machine;
  boot: z.infer<typeof override>;
  /** How often it has started, and been sent an NMI. */
  boots = 0;
  nmis = 0;
  /** Each is called whenever the machine starts: that is when pending changes take effect. */
  readonly atBoot: (() => unknown)[] = [];
  cd: () => Disc | undefined = () => undefined;
  readonly #faults: Faults;
  #transition: (string | null)[] = [];
  #startedAt = 0;

  constructor(machine: Machine, mode: BootMode, faults: Faults) {
    this.machine = machine;
    this.#faults = faults;
    this.boot = {
      BootSourceOverrideTarget: 'None',
      BootSourceOverrideEnabled: 'Disabled',
      BootSourceOverrideMode: mode === 'uefi' ? 'UEFI' : 'Legacy',
    };
  }

  get powerState(): string | null {
    const [passing = this.machine.on ? 'On' : 'Off'] = this.#transition;
    return passing;
  }

  get inPost(): boolean {
    return this.machine.on && Date.now() - this.#startedAt < (this.#faults.postMs ?? 0);
  }

  get bootProperty(): JsonObject {
    return { ...this.boot, 'BootSourceOverrideTarget@Redfish.AllowableValues': TARGETS };
  }

  /** A client has seen the present power state, so a transition moves on. */
  observed(): void {
    this.#transition.shift();
  }

  reset(body: JsonObject): void {
    const { ResetType } = accept(z.strictObject({ ResetType: z.enum(RESET_TYPES) }), body);
    const { on } = this.machine;
    const type = ResetType === 'PushPowerButton' ? (on ? 'GracefulShutdown' : 'On') : ResetType;
    if (on === (type === 'On'))
      throw new Refusal(409, 'ResourceInUse', `The server is already powered ${on ? 'on' : 'off'}.`);
    if (type === 'Nmi') {
      this.nmis++;
      return;
    }
    if (type.startsWith('Graceful') && this.#faults.ignoresShutdown) return;
    this.#transition = [...(this.#faults.powerStates ?? [])];
    if (on) this.machine.powerOff();
    if (type !== 'ForceOff' && type !== 'GracefulShutdown' && !this.#faults.powerFallsBack) this.#start();
  }

  patchBoot(body: unknown): void {
    const { bootPatch } = this.#faults;
    if (this.inPost)
      throw new Refusal(400, 'iLO.2.15.UnableToModifyDuringSystemPOST', 'The value cannot be changed during POST.');
    const change = accept(bootPatch === 'needs-all' ? override : override.partial(), body);
    const enabled = change.BootSourceOverrideEnabled;
    if (bootPatch === 'refuses-unchanged' && enabled === this.boot.BootSourceOverrideEnabled) {
      const name = 'BootSourceOverrideEnabled';
      throw new Refusal(
        400,
        'PropertyValueNotInList',
        `The value ${enabled} is not allowed for ${name}.`,
        enabled,
        name,
      );
    }
    if (bootPatch === 'ignored') return;
    this.boot = {
      ...this.boot,
      ...(bootPatch === 'reverts-to-once' && { BootSourceOverrideEnabled: 'Once' }),
      ...change,
    };
  }

  #start(): void {
    this.boots++;
    this.#startedAt = Date.now();
    for (const apply of this.atBoot) apply();
    const { BootSourceOverrideTarget: target, BootSourceOverrideEnabled: enabled, BootSourceOverrideMode } = this.boot;
    if (enabled === 'Once')
      this.boot = { BootSourceOverrideTarget: 'None', BootSourceOverrideEnabled: 'Disabled', BootSourceOverrideMode };
    const mode = BootSourceOverrideMode === 'UEFI' ? 'uefi' : 'bios';
    this.machine.powerOn(enabled === 'Disabled' ? null : DEVICES[target], { mode, cd: this.cd() });
  }
}
