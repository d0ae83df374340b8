import type * as z from 'zod';
import type { Step } from '../conductor/step.ts';
import type { BiosSetting, FirmwareReading } from '../model/facts.ts';
import type { Ip } from '../model/ip.ts';
import type { Json, JsonObject } from '../model/json.ts';
import type { Mac } from '../model/mac.ts';
import type { BootMode, Health, InterfaceKind, Node, PowerState } from '../model/node.ts';
import { invalid } from '../model/problem.ts';
import type { Controller } from '../model/raid.ts';
import type { StepKind } from '../model/recipes.ts';
import type { Workflow } from '../model/run.ts';
import type { PlannedStep } from '../model/step.ts';
import type { Agenda } from '../model/task.ts';
import type { Timestamp } from '../model/time.ts';
import type { DataFolder } from '../platform/data-folder.ts';
import type { Log } from '../platform/log.ts';
import type { Settings } from '../platform/settings.ts';
import type { Vault } from '../platform/vault.ts';
import type { Reader, Store } from '../store/engine.ts';

/** Fixed addresses in our DHCP server. One that is on none of its subnets needs none, and meets no obstacle. */
export interface Reservations {
  lacks(address: Ip, mac: Mac): Promise<boolean>;
  obstacleTo(address: Ip, mac: Mac): Promise<string | undefined>;
  make(address: Ip, mac: Mac): Promise<unknown>;
}

export interface Closable {
  close(): Promise<unknown>;
}

/** What drivers and their steps work with. */
export interface Kit {
  readonly settings: Settings;
  readonly folder: DataFolder;
  readonly store: Store;
  readonly vault: Vault;
  readonly log: Log;
  readonly reservations: Reservations;
  /** The server's one instance of a pool or the like, made when first asked for and closed when the server stops. */
  shared<T extends Closable>(kind: new (kit: Kit) => T): T;
  /** Whether this process is the one that looks after the node's BMC. */
  owns(node: Node): boolean;
  interfacesOf(node: Node): Interfaces;
}

export type DriverStep<Args extends JsonObject, Memory extends Json = never> = Step<Args, Memory, Kit>;

/** One call to a node's hardware. */
export interface Call {
  readonly kit: Kit;
  readonly node: Node;
  /** Call its `throwIfAborted` just before each send: that is where a conductor finds out that its lease has run out. */
  readonly signal?: AbortSignal;
}

/** A step that operators can ask for by its interface and name. It runs on the conductor, not in the agent. */
export interface OfferedStep<Args extends JsonObject = JsonObject, Memory extends Json = Json>
  extends Omit<DriverStep<Args, Memory>, 'name'> {
  /** The kinds of work that it can be part of. With a priority above 0 it runs without being asked for. */
  readonly priority: Readonly<Partial<Record<StepKind, number>>>;
  /** Without it the step takes none. */
  readonly args?: z.ZodType<Args>;
  /** It may be cut short while it waits. */
  readonly abortable?: boolean;
}

/** Gives `run` the type of the step's arguments. */
export const offered = <Args extends JsonObject, Memory extends Json = never>(
  step: OfferedStep<Args, Memory>,
): OfferedStep => step;

export const ON_REQUEST = { clean: 0, deploy: 0, service: 0 } as const;

export interface Implementation {
  /** The `driver_info` keys that it reads, with a sentence on each. */
  readonly properties?: Readonly<Record<string, string>>;
  readonly steps?: Readonly<Record<string, OfferedStep>>;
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
  /** Restarts a running machine without taking its power away. */
  reset(call: Call): Promise<void>;
}

export interface BootDevice {
  readonly boot_device: string | null;
  readonly persistent: boolean | null;
}

export interface Switchable<T> {
  get(call: Call): Promise<T | null>;
  /** Harmless to repeat. */
  set(call: Call, value: T): Promise<void>;
}

export interface Indicator {
  /** `led@system`: its own name, then its component's. */
  readonly name: string;
  readonly readonly: boolean;
  readonly states: readonly string[];
}

export interface Indicators {
  list(call: Call): Promise<readonly Indicator[]>;
  get(call: Call, name: string): Promise<string>;
  set(call: Call, name: string, state: string): Promise<void>;
}

export const MEDIA_TYPES = ['cdrom', 'disk', 'floppy'] as const;
export type MediaType = (typeof MEDIA_TYPES)[number];

export interface MediaSlot {
  readonly media_types: readonly string[];
  readonly inserted: boolean;
  readonly image: string | null;
}

/** Both changes are harmless to repeat. */
export interface VirtualMedia {
  list(call: Call): Promise<readonly MediaSlot[]>;
  attach(call: Call, type: MediaType, url: string): Promise<void>;
  detach(call: Call, types: readonly MediaType[]): Promise<void>;
}

export interface Sensor {
  readonly name: string;
  readonly kind: 'temperature' | 'fan' | 'voltage' | 'current' | 'power' | 'other';
  /** `null` for a sensor that has a state and no number, or no reading just now. */
  readonly value: number | null;
  /** `celsius`, `rpm`, `percent`, `volts`, `amperes`, `watts`, or the BMC's own word. */
  readonly unit: string | null;
  readonly health: Health | null;
}

export interface BmcEvent {
  readonly id: string;
  readonly at: Timestamp | null;
  readonly severity: Health | null;
  readonly message: string;
}

export interface EventLog {
  /** The latest entries, oldest first. */
  read(call: Call, limit: number): Promise<readonly BmcEvent[]>;
  clear(call: Call): Promise<void>;
}

/** What a BMC cannot do is absent. */
export interface ManagementInterface extends Implementation {
  readonly bootDevices: readonly string[];
  getBootDevice(call: Call): Promise<BootDevice>;
  setBootDevice(call: Call, device: string, persistent: boolean): Promise<void>;
  /** The machine's firmware UUID. */
  systemGuid?(call: Call): Promise<Buffer | undefined>;
  /** The machine's serial numbers, the one that best tells its board first. */
  serials?(call: Call): Promise<readonly (string | undefined)[]>;
  manufacturer?(call: Call): Promise<string | undefined>;
  injectNmi?(call: Call): Promise<void>;
  health?(call: Call): Promise<Health | null>;
  sensors?(call: Call): Promise<readonly Sensor[]>;
  /** Restarts the BMC itself, and does not wait for it to come back. */
  resetBmc?(call: Call): Promise<void>;
  readonly eventLog?: EventLog;
  readonly bootMode?: Switchable<BootMode>;
  readonly secureBoot?: Switchable<boolean>;
  readonly indicators?: Indicators;
  readonly media?: VirtualMedia;
}

export type LoaderKind = 'ipxe' | 'native';

export interface BootInterface extends Implementation {
  /** Steps that end with the machine starting the agent, whatever it was doing before. The first powers it off. */
  readonly toAgent: readonly PlannedStep[];
  /** The same for the node's `installer`. */
  readonly toInstaller: readonly PlannedStep[];
  /** The same for the instance. If that is diskless, `interfacesOf` puts the steps of `diskless` here. */
  readonly toDisk: readonly PlannedStep[];
  /** What a machine gets if it boots from the network: iPXE, or else PXELINUX or GRUB. By default iPXE. */
  readonly loader?: LoaderKind;
  /** How it starts an instance that runs from a ramdisk or an ISO, now and at each restart. */
  readonly diskless?: Pick<Implementation, 'validate'> & { readonly steps: readonly PlannedStep[] };
}

/** Where VIFs are the ports of a network service. */
export interface VifService {
  /** Throws unless a caller of that project may attach it. Returns the physical networks that can carry it, if not any. */
  examine(call: Call, id: string, project: string | null): Promise<readonly string[]>;
  /** Gives it the MAC of the port that it has been attached to. */
  adopt(call: Call, id: string): Promise<void>;
  /** Unbinds it, and takes that MAC back. Harmless to repeat. */
  release(call: Call, id: string): Promise<void>;
}

/** Which network the machine is on. `interfacesOf` puts the first two into the boot interface's steps, where it is off. */
export interface NetworkInterface extends Implementation {
  /** To where an agent or installer reaches us, for whatever work the node is in, and off every other network. */
  readonly toService: readonly PlannedStep[];
  /** To the networks of its VIFs and no other. Also for an active node whose VIFs have changed. */
  readonly toTenant: readonly PlannedStep[];
  /** For an instance that ends. */
  readonly leave: readonly PlannedStep[];
  /** After work that had `toService` in it has failed, at whatever step. */
  readonly afterFailure: readonly PlannedStep[];
  /** After such work has ended well with no instance to go back to. It cuts off an agent that was kept running. */
  readonly afterService?: readonly PlannedStep[];
  readonly vifs?: VifService;
  /** Throws if the node's ports and VIFs rule out a provisioning verb, or `attach`. It asks no hardware. */
  check?(call: Call, db: Reader, action: string): Promise<void>;
}

export type Work = Omit<Workflow, 'finish'>;

export interface DeployInterface extends Implementation {
  /** It boots the agent, so the boot interface must be in order too, and steps that no interface has may be the agent's. */
  readonly usesAgent: boolean;
  /** Its instances are not on the disk, so the boot interface has to supply them. */
  readonly diskless?: boolean;
  /** The agenda's tasks, with whatever must come before, between and after them. */
  work(call: Call, agenda: Agenda): Work;
  tearDown(call: Call): readonly PlannedStep[];
}

export interface InspectInterface extends Implementation {
  inspect(call: Call): Work;
}

export interface RescueInterface extends Implementation {
  /** The password is `instance_info.rescue_password`. */
  rescue(call: Call): Work;
  unrescue(call: Call): Work;
}

export interface ConsoleInterface extends Implementation {
  /** Harmless to repeat. */
  setEnabled(call: Call, enabled: boolean): Promise<void>;
  /** How to connect to it. */
  describe(call: Call): Promise<JsonObject>;
}

export interface VendorMethod<Args extends JsonObject = JsonObject> {
  readonly description: string;
  readonly httpMethods: readonly string[];
  /** The caller gets 202 at once, and the result goes to the journal. */
  readonly async: boolean;
  /** It is refused while the node is locked. */
  readonly exclusive: boolean;
  readonly args: z.ZodType<Args>;
  run(call: Call, args: Args): Promise<Json>;
}

export interface VendorInterface extends Implementation {
  readonly methods: Readonly<Record<string, VendorMethod>>;
}

/** An interface whose changes are all steps. `read` asks the hardware, and is absent where there is none to ask. */
interface Readable<Item> extends Implementation {
  read?(call: Call): Promise<readonly Item[]>;
}

interface Specialised {
  readonly bios: Readable<BiosSetting>;
  readonly raid: Readable<Controller>;
  readonly firmware: Readable<FirmwareReading>;
  readonly power: PowerInterface;
  readonly management: ManagementInterface;
  readonly boot: BootInterface;
  readonly network: NetworkInterface;
  readonly deploy: DeployInterface;
  readonly inspect: InspectInterface;
  readonly rescue: RescueInterface;
  readonly console: ConsoleInterface;
  readonly vendor: VendorInterface;
}

export type Interfaces = {
  readonly [Kind in InterfaceKind]: Kind extends keyof Specialised ? Specialised[Kind] : Implementation;
};

export const ALWAYS_VALID: Implementation = { validate: () => [] };

export const lacks = (node: Node, what: string): string =>
  `Driver ${node.driver} does not support ${what} (disabled or not implemented).`;

/** An ability that only some hardware has, or a refusal that names it. */
export function supported<T>(node: Node, what: string, ability: T | undefined): T {
  if (ability === undefined) throw invalid(lacks(node, what));
  return ability;
}
