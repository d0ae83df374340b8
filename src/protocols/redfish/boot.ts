/** The boot device, the boot mode and Secure Boot. */
import type { JsonObject } from '../../model/json.ts';
import { own } from '../../model/json.ts';
import type { BootMode } from '../../model/node.ts';
import { invalid, upstream } from '../../model/problem.ts';
import type { Doc } from './doc.ts';
import { sameWord } from './doc.ts';
import { DURING_POST, isDeclined } from './errors.ts';
import type { Machine } from './machine.ts';
import { choose } from './service.ts';
import type { BootPayload } from './vendors.ts';

/** Under Ironic's names. */
const TARGETS: Readonly<Record<string, readonly string[]>> = {
  pxe: ['Pxe'],
  disk: ['Hdd'],
  cdrom: ['Cd', 'UsbCd'],
  bios: ['BiosSetup'],
  floppy: ['Floppy'],
  uefihttp: ['UefiHttp'],
};
export const REDFISH_BOOT_DEVICES: readonly string[] = Object.keys(TARGETS);

const MODES = { uefi: 'UEFI', bios: 'Legacy' } as const;
const TARGET = 'BootSourceOverrideTarget';
const ENABLED = 'BootSourceOverrideEnabled';
const MODE = 'BootSourceOverrideMode';

const allowedFor = (system: Doc, field: string): string[] => system.words('Boot', `${field}@Redfish.AllowableValues`);

export function bootDeviceOf(system: Doc): { boot_device: string | null; persistent: boolean | null } {
  const [target, enabled] = [system.text('Boot', TARGET), system.text('Boot', ENABLED)];
  const device = REDFISH_BOOT_DEVICES.find((name) => TARGETS[name]?.some((each) => sameWord(each, target)));
  if (!device || sameWord(enabled, 'Disabled')) return { boot_device: null, persistent: null };
  return { boot_device: device, persistent: sameWord(enabled, 'Continuous') };
}

export const bootDevicesOf = (system: Doc): string[] =>
  REDFISH_BOOT_DEVICES.filter((name) => choose(TARGETS[name] ?? [], allowedFor(system, TARGET)));

export function bootModeOf(system: Doc): BootMode | null {
  const word = system.text('Boot', MODE);
  return sameWord(word, MODES.uefi) ? 'uefi' : sameWord(word, MODES.bios) ? 'bios' : null;
}

type Override = { readonly [TARGET]: string; readonly [ENABLED]: string; readonly [MODE]?: string };

function payloadOf(form: BootPayload, wanted: Override, now: Doc): JsonObject {
  const mode = wanted[MODE] ?? now.text('Boot', MODE);
  return {
    [TARGET]: wanted[TARGET],
    ...((form !== 'changed' || !sameWord(wanted[ENABLED], now.text('Boot', ENABLED))) && {
      [ENABLED]: wanted[ENABLED],
    }),
    ...(mode && (form === 'full' || wanted[MODE]) && { [MODE]: mode }),
  };
}

const holds = (doc: Doc, wanted: Override): boolean =>
  ([TARGET, ENABLED] as const).every((field) => sameWord(wanted[field], doc.text('Boot', field)));

/** Tries each form of the request until the setting reads back. Returns what went wrong if none does. */
async function override(
  machine: Machine,
  start: Doc,
  wanted: Override,
  first: BootPayload,
): Promise<Error | undefined> {
  const tried = new Set<string>();
  let [now, failure]: [Doc, Error | undefined] = [start, undefined];
  for (const form of [first, 'enabled', 'full', 'changed'] as const) {
    const Boot = payloadOf(form, wanted, now);
    if (tried.size === tried.add(JSON.stringify(Boot)).size) continue;
    try {
      await machine.change(now, { Boot });
    } catch (error) {
      if (!isDeclined(error) || error.mentions(DURING_POST)) throw error;
      failure ??= error;
      continue;
    }
    now = await machine.get(now.path);
    // Some BMCs take the change on the system, and show it only among what is pending.
    if (holds(now, wanted) || holds((await machine.find(now.settingsLink)) ?? now, wanted)) return undefined;
    const shown = `${now.text('Boot', TARGET)}, ${now.text('Boot', ENABLED)}`;
    failure = upstream(
      `${machine.name} took the boot device ${wanted[TARGET]}, ${wanted[ENABLED]}, but reads back ${shown}. Reset the BMC, or update its firmware.`,
    );
  }
  return failure;
}

interface BootChoice {
  readonly device: string;
  /** A BMC that has no lasting choice, such as Lenovo's, gets one for the next boot. */
  readonly persistent: boolean;
  readonly mode?: BootMode | undefined;
}

export async function setBootDevice(machine: Machine, { device, persistent, mode }: BootChoice): Promise<void> {
  const system = await machine.system();
  const vendor = await machine.vendor(system);
  const targets = allowedFor(system, TARGET);
  const choices = device === 'cdrom' && targets.length > 0 ? vendor.cdTargets : (own(TARGETS, device) ?? []);
  const target = choose(choices, targets);
  if (!target)
    throw invalid(`${machine.name} cannot boot from ${device}. It has: ${bootDevicesOf(system).join(', ')}.`);
  const lasts = persistent && choose(['Continuous'], allowedFor(system, ENABLED));
  const otherMode = mode && (bootModeOf(system) ?? mode) !== mode && { [MODE]: MODES[mode] };

  let failure: Error | undefined;
  for (const enabled of lasts ? ['Continuous', 'Once'] : ['Once']) {
    const wanted = { [TARGET]: target, [ENABLED]: enabled, ...otherMode };
    for (const link of [system.path, system.settingsLink]) {
      const resource = failure ? await machine.find(link) : system;
      if (!resource) continue;
      const wrong = await override(machine, resource, wanted, vendor.bootPayload);
      if (!wrong) return;
      failure ??= wrong;
    }
  }
  throw failure;
}

export async function setBootMode(machine: Machine, mode: BootMode): Promise<void> {
  const system = await machine.system();
  if (bootModeOf(system) === mode) return;
  const word = bootModeOf(system) && choose([MODES[mode]], allowedFor(system, MODE));
  if (!word) throw machine.lacks(`a change to the boot mode ${mode}`);
  const rest = {
    [TARGET]: system.text('Boot', TARGET) ?? 'None',
    [ENABLED]: system.text('Boot', ENABLED) ?? 'Disabled',
  };
  const whole = (): Promise<unknown> => machine.change(system, { Boot: { ...rest, [MODE]: word } });
  if ((await machine.vendor(system)).bootPayload !== 'changed') await whole();
  else {
    await machine.change(system, { Boot: { [MODE]: word } }).catch((error: unknown) => {
      if (!isDeclined(error)) throw error;
      return whole();
    });
  }
}

/** What the next boot will have. */
export async function readSecureBoot(machine: Machine): Promise<boolean | null> {
  return (await machine.find((await machine.system()).link('SecureBoot')))?.flag('SecureBootEnable') ?? null;
}

export async function setSecureBoot(machine: Machine, on: boolean): Promise<void> {
  const system = await machine.system();
  const resource = await machine.require(system.link('SecureBoot'), 'Secure Boot');
  if (resource.flag('SecureBootEnable') === on) return;
  if (on && bootModeOf(system) === 'bios') throw invalid('Secure Boot needs UEFI. Change the boot mode first.');
  await machine.change(resource, { SecureBootEnable: on });
}

export async function resetSecureBootKeys(
  machine: Machine,
  ResetKeysType: 'ResetAllKeysToDefault' | 'DeleteAllKeys',
): Promise<void> {
  const resource = await machine.require((await machine.system()).link('SecureBoot'), 'Secure Boot');
  await machine.act(resource, 'SecureBoot.ResetKeys', { ResetKeysType });
}
