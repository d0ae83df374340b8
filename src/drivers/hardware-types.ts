import { isSetUp } from '../integrations/openstack/login.ts';
import { printable } from '../model/json.ts';
import type { InterfaceNames } from '../model/node.ts';
import { INTERFACE_FIELDS, INTERFACE_KINDS, perKind } from '../model/node.ts';
import { invalid } from '../model/problem.ts';
import { offer } from '../model/spelling.ts';
import type { Settings } from '../platform/settings.ts';
import { FAMILIES } from './families.ts';
import type { HardwareType } from './family.ts';
import { IMPLEMENTATIONS } from './implementations.ts';

const completed = (own: Partial<HardwareType>): HardwareType =>
  perKind((kind) =>
    [...new Set([...(own[kind] ?? []), ...FAMILIES.flatMap(({ anyHardware }) => anyHardware?.[kind] ?? [])])].filter(
      (name) => name in IMPLEMENTATIONS[kind],
    ),
  );

const HARDWARE_TYPES: Readonly<Record<string, HardwareType>> = {
  // It takes every implementation, so that a test can mix real ones with fake ones.
  'fake-hardware': perKind((kind) => Object.keys(IMPLEMENTATIONS[kind])),
  ...Object.fromEntries(
    FAMILIES.flatMap(({ types = {} }) => Object.entries(types).map(([name, own]) => [name, completed(own)])),
  ),
};

/** The hardware types as the settings leave them, by name. */
export type HardwareTypes = ReadonlyMap<string, HardwareType>;

/** The `neutron` interface exists only where there is a Neutron. */
const exists = ({ neutron }: Settings, name: string): boolean => name !== 'neutron' || isSetUp(neutron);

export function enabledTypes(settings: Settings): HardwareTypes {
  const { DEFAULT } = settings;
  const narrow = (name: string, type: HardwareType): HardwareType =>
    perKind((kind) => {
      const existing = type[kind].filter((each) => exists(settings, each));
      const usable = existing.filter((each) => DEFAULT[`enabled_${kind}_interfaces`]?.includes(each) ?? true);
      if (usable.length === 0) {
        throw invalid(
          `The hardware type ${name} is enabled, but none of its ${kind} interfaces is. Add one of ${existing.join(', ')} to enabled_${kind}_interfaces.`,
        );
      }
      const isDefault = (each: string): number => Number(each === DEFAULT[`default_${kind}_interface`]);
      return usable.sort((a, b) => isDefault(b) - isDefault(a));
    });
  const wanted = Object.entries(HARDWARE_TYPES).filter(
    ([name]) => DEFAULT.enabled_hardware_types?.includes(name) ?? true,
  );
  if (wanted.length === 0) {
    throw invalid(
      `enabled_hardware_types names none that this release has: ${Object.keys(HARDWARE_TYPES).join(', ')}.`,
    );
  }
  return new Map(wanted.map(([name, type]) => [name, narrow(name, type)]));
}

/** The hardware types and interfaces that the settings name and this release does not have. */
export function unknownDrivers(settings: Settings): string[] {
  const { DEFAULT } = settings;
  const unknown = (key: string, names: readonly string[] | undefined, known: object): string[] =>
    (names ?? [])
      .filter((name) => !Object.hasOwn(known, name) || !exists(settings, name))
      .map((name) => `${name} in ${key}`);
  return [
    ...unknown('enabled_hardware_types', DEFAULT.enabled_hardware_types, HARDWARE_TYPES),
    ...INTERFACE_KINDS.flatMap((kind) => {
      const [enabled, chosen] = [`enabled_${kind}_interfaces`, `default_${kind}_interface`] as const;
      const name = DEFAULT[chosen];
      return [
        ...unknown(enabled, DEFAULT[enabled], IMPLEMENTATIONS[kind]),
        ...unknown(chosen, name ? [name] : [], IMPLEMENTATIONS[kind]),
      ];
    }),
  ];
}

/** Checks the chosen interfaces against the hardware type, and fills in its defaults for the others. */
export function resolveInterfaces(
  types: HardwareTypes,
  driver: string,
  chosen: Partial<Record<keyof InterfaceNames, string | null>>,
): InterfaceNames {
  const type = types.get(driver);
  if (!type)
    throw invalid(`No hardware type "${printable(driver, 80)}" is enabled. ${offer(driver, [...types.keys()])}`);
  const entries = INTERFACE_KINDS.map((kind) => {
    const name = chosen[INTERFACE_FIELDS[kind]] ?? type[kind][0] ?? '';
    if (type[kind].includes(name)) return [INTERFACE_FIELDS[kind], name];
    throw invalid(
      `Hardware type ${driver} has no ${kind} interface "${printable(name, 80)}" enabled. ${offer(name, type[kind])}`,
    );
  });
  return Object.fromEntries(entries);
}
