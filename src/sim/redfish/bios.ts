import * as z from 'zod';
import type { Json, JsonObject } from '../../model/json.ts';
import type { Context } from './context.ts';
import type { Host } from './host.ts';
import type { Task, Tasks } from './tasks.ts';
import type { Reply } from './tree.ts';
import { accept, Refusal, ROOT } from './tree.ts';

const REGISTRY = 'BiosAttributeRegistry.v1_0_0';

type Attribute = {
  AttributeName: string;
  DefaultValue: Json;
  Type: 'Enumeration' | 'Integer' | 'String' | 'Boolean';
  Value?: { ValueName: string }[];
  LowerBound?: number;
  UpperBound?: number;
  MinLength?: number;
  MaxLength?: number;
  ReadOnly?: boolean;
};

const choice = (AttributeName: string, DefaultValue: string, ...others: string[]): Attribute => ({
  AttributeName,
  DefaultValue,
  Type: 'Enumeration',
  Value: [DefaultValue, ...others].map((ValueName) => ({ ValueName })),
});

const ATTRIBUTES: readonly Attribute[] = [
  choice('ProcVirtualization', 'Enabled', 'Disabled'),
  choice('LogicalProc', 'Enabled', 'Disabled'),
  choice('SriovGlobalEnable', 'Disabled', 'Enabled'),
  choice('PowerProfile', 'Balanced', 'Performance', 'Efficiency'),
  { AttributeName: 'PowerOnDelay', DefaultValue: 0, Type: 'Integer', LowerBound: 0, UpperBound: 600 },
  { AttributeName: 'AssetTag', DefaultValue: '', Type: 'String', MinLength: 0, MaxLength: 16 },
  { AttributeName: 'QuietBoot', DefaultValue: true, Type: 'Boolean' },
  { AttributeName: 'SriovFunctions', DefaultValue: 8, Type: 'Integer', LowerBound: 1, UpperBound: 64 },
  { AttributeName: 'SystemModelName', DefaultValue: 'Simulated', Type: 'String', ReadOnly: true },
];

const attributesOf = ({ personality }: Context): Attribute[] =>
  ATTRIBUTES.map((each) => ({ ...each, AttributeName: each.AttributeName + (personality.bios.suffix ?? '') }));

function schemaOf({ Type, Value = [], LowerBound = 0, UpperBound = 0, MaxLength = 0, ReadOnly }: Attribute): z.ZodType {
  if (ReadOnly) return z.never();
  if (Type === 'Enumeration') return z.enum(Value.map(({ ValueName }) => ValueName));
  if (Type === 'Integer') return z.int().min(LowerBound).max(UpperBound);
  return Type === 'String' ? z.string().max(MaxLength) : z.boolean();
}

export function addRegistries(context: Context): JsonObject {
  const { tree } = context;
  const file = `${ROOT}/Registries/${REGISTRY}`;
  const Uri = `${file}/en`;
  tree.fixed(Uri, 'AttributeRegistry.v1_3_6', {
    Id: REGISTRY,
    Language: 'en',
    OwningEntity: context.personality.manufacturer,
    RegistryVersion: '1.0.0',
    RegistryEntries: { Attributes: attributesOf(context).map((each) => ({ ReadOnly: false, ...each })) },
  });
  tree.fixed(file, 'MessageRegistryFile.v1_1_3', {
    Registry: 'BiosAttributeRegistry.1.0',
    Languages: ['en'],
    Location: [{ Language: 'en', Uri }],
  });
  return tree.collection(`${ROOT}/Registries`, 'MessageRegistryFile');
}

/** Changes wait in a resource of their own until the machine next starts. A Dell applies them only through a job. */
export class Bios {
  attributes: JsonObject;
  pending: JsonObject = {};
  readonly link: JsonObject;
  readonly #context: Context;
  readonly #tasks: Tasks;
  readonly #schema: z.ZodType;
  /** `SriovFunctions` is there only once SR-IOV is in force. */
  readonly #isShown: (name: string) => boolean;
  #job: Task | undefined;
  #resetting = false;

  constructor(context: Context, systemPath: string, host: Host, tasks: Tasks) {
    const { tree, personality } = context;
    const { pendingId, pendingListsAll, applyTimes } = personality.bios;
    const known = attributesOf(context);
    const defaults = Object.fromEntries(known.map((each) => [each.AttributeName, each.DefaultValue]));
    this.#context = context;
    this.#tasks = tasks;
    this.#schema = z
      .strictObject(Object.fromEntries(known.map((each) => [each.AttributeName, schemaOf(each)])))
      .partial();
    this.attributes = { ...defaults };

    const [sriov, functions] = ['SriovGlobalEnable', 'SriovFunctions'].map(
      (name) => name + (personality.bios.suffix ?? ''),
    );
    this.#isShown = (name) => name !== functions || this.attributes[sriov ?? ''] === 'Enabled';
    const shown = (): JsonObject =>
      Object.fromEntries(Object.entries(this.attributes).filter(([name]) => this.#isShown(name)));

    const path = `${systemPath}/Bios`;
    const pendingPath = `${path}/${pendingId}`;
    const clear = (): void => {
      this.#assertNoJob();
      this.pending = {};
    };
    const dell = personality.jobs && { Actions: { Oem: tree.action(pendingPath, 'DellManager.ClearPending', clear) } };
    const SettingsObject = tree.add(pendingPath, {
      type: 'Bios.v1_2_0',
      get: () => ({ Attributes: { ...(pendingListsAll && shown()), ...this.pending }, ...dell }),
      patch: ({ body }) => this.#stage(body),
    });
    const Actions = tree.action(path, 'Bios.ResetBios', () => {
      this.#resetting = true;
    });
    this.link = tree.add(path, {
      type: 'Bios.v1_2_0',
      get: () => ({
        AttributeRegistry: REGISTRY,
        Attributes: shown(),
        '@Redfish.Settings': { SettingsObject, ...(applyTimes && { SupportedApplyTimes: ['OnReset'] }) },
        Actions,
      }),
    });
    tasks.jobTargets.set(pendingPath, () => this.#scheduleJob());
    host.atBoot.push(() => {
      if (this.#resetting) this.attributes = { ...defaults };
      this.#resetting = false;
      if (!personality.jobs) return this.#apply();
      return tasks.isPending(this.#job) && this.#job.run();
    });
  }

  #stage(body: JsonObject): Reply | undefined {
    const { personality, faults } = this.#context;
    const applyTime = z.object({ ApplyTime: z.literal('OnReset') }).optional();
    const timing = personality.bios.applyTimes && { '@Redfish.SettingsApplyTime': applyTime };
    accept(z.strictObject({ Attributes: faults.acceptsAnyBiosSetting ? z.object({}) : this.#schema, ...timing }), body);
    const hidden = Object.keys(body.Attributes as JsonObject).find((name) => !this.#isShown(name));
    if (hidden) throw new Refusal(400, 'PropertyUnknown', `The property ${hidden} is not known here.`, hidden);
    this.#assertNoJob();
    this.pending = { ...this.pending, ...(body.Attributes as JsonObject) };
    return personality.jobs && body['@Redfish.SettingsApplyTime'] ? this.#scheduleJob().accepted : undefined;
  }

  #assertNoJob(): void {
    if (this.#tasks.isPending(this.#job))
      throw new Refusal(400, 'IDRAC.2.7.SYS011', 'Pending values are already committed to a job.');
  }

  #scheduleJob(): Task {
    this.#assertNoJob();
    this.#job = this.#tasks.schedule('BIOSConfiguration', () => this.#apply());
    return this.#job;
  }

  #apply(): void {
    const { droppedBiosSettings = [] } = this.#context.faults;
    const taken = Object.entries(this.pending).filter(
      ([name, value]) => this.#schema.safeParse({ [name]: value }).success && !droppedBiosSettings.includes(name),
    );
    this.attributes = { ...this.attributes, ...Object.fromEntries(taken) };
    this.pending = {};
  }
}
