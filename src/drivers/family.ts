import type { Json, JsonObject } from '../model/json.ts';
import type { InterfaceKind } from '../model/node.ts';
import type { DriverStep, Interfaces } from './interfaces.ts';

/** The implementations that a kind of hardware takes. The first of each is its default. */
export type HardwareType = Readonly<Record<InterfaceKind, readonly string[]>>;

/** Drivers that belong together, such as all that speaks one protocol. Everything is under Ironic's name for it. */
export interface Family {
  /** For each kind of interface, a type lists what it has beyond those that suit any hardware. */
  readonly types?: Readonly<Record<string, Partial<HardwareType>>>;
  /** What every hardware type takes, after its own. The earliest family's first is the default. */
  readonly anyHardware?: Partial<HardwareType>;
  readonly implementations: { readonly [Kind in InterfaceKind]?: Readonly<Record<string, Interfaces[Kind]>> };
  /** Stored runs refer to these by name, so a released name and its arguments keep their meaning. */
  readonly steps?: readonly DriverStep<JsonObject, Json>[];
}
