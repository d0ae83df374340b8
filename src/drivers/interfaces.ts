import type { Json, JsonObject } from '../model/json.ts';
import type { InterfaceKind, Node, PowerState } from '../model/node.ts';
import type { Workflow } from '../model/run.ts';
import type { PlannedStep, Step } from '../model/step.ts';
import type { DataFolder } from '../platform/data-folder.ts';
import type { Settings } from '../platform/settings.ts';
import type { Vault } from '../platform/vault.ts';
import type { Store } from '../store/engine.ts';
import type { IpmiPool } from './ipmi/pool.ts';

/** What drivers and their steps work with. */
export interface Kit {
  readonly settings: Settings;
  readonly folder: DataFolder;
  readonly store: Store;
  readonly vault: Vault;
  readonly ipmi: IpmiPool;
  interfacesOf(node: Node): Interfaces;
}

export type DriverStep<Args extends JsonObject, Memory extends Json = never> = Step<Args, Memory, Kit>;

/** One call to a node's hardware. */
export interface Call {
  readonly kit: Kit;
  readonly node: Node;
  readonly signal?: AbortSignal;
}

export interface Implementation {
  /** The `driver_info` keys that it reads, with a sentence on each. */
  readonly properties?: Readonly<Record<string, string>>;
  /** Everything that would keep it from working on this node. It asks no hardware. */
  validate(call: Call): string[];
}

export interface PowerChange {
  readonly state: PowerState;
  /** Ask the OS to shut down rather than cutting the power. */
  readonly soft: boolean;
  readonly timeoutMs: number;
}

export interface PowerInterface extends Implementation {
  get(call: Call): Promise<PowerState | null>;
  /** Resolves when the machine is in that state, with whether it had to change. Harmless to repeat. */
  set(call: Call, change: PowerChange): Promise<boolean>;
}

export interface BootDevice {
  readonly boot_device: string | null;
  readonly persistent: boolean | null;
}

export interface ManagementInterface extends Implementation {
  readonly bootDevices: readonly string[];
  getBootDevice(call: Call): Promise<BootDevice>;
  setBootDevice(call: Call, device: string, persistent: boolean): Promise<void>;
  /** The machine's firmware UUID, where the BMC tells it. */
  systemGuid?(call: Call): Promise<Buffer | undefined>;
}

export interface BootInterface extends Implementation {
  /** Steps that end with the machine starting the agent, whatever it was doing before. */
  readonly toAgent: readonly PlannedStep[];
  readonly toDisk: readonly PlannedStep[];
}

export type Work = Omit<Workflow, 'finish'>;

export interface DeployInterface extends Implementation {
  /** It boots the agent, so the boot interface must be in order too. */
  readonly usesAgent: boolean;
  deploy(call: Call): Work;
  clean(call: Call): Work;
  tearDown(call: Call): readonly PlannedStep[];
}

interface Specialised {
  readonly power: PowerInterface;
  readonly management: ManagementInterface;
  readonly boot: BootInterface;
  readonly deploy: DeployInterface;
}

export type Interfaces = {
  readonly [Kind in InterfaceKind]: Kind extends keyof Specialised ? Specialised[Kind] : Implementation;
};

export const ALWAYS_VALID: Implementation = { validate: () => [] };
