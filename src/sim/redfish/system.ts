/** One machine behind a BMC: its ComputerSystem, its chassis and its manager. */

import * as z from 'zod';
import type { JsonObject } from '../../model/json.ts';
import type { BootMode, Health } from '../../model/node.ts';
import { newUuid } from '../../model/uuid.ts';
import { Bios } from './bios.ts';
import type { Context } from './context.ts';
import { EventLog } from './events.ts';
import type { Firmware } from './firmware.ts';
import type { Machine } from './host.ts';
import { Host, RESET_TYPES } from './host.ts';
import type { Slot } from './media.ts';
import { addSlots } from './media.ts';
import type { Network } from './network.ts';
import { addParts, addSensors } from './parts.ts';
import type { Drive } from './raid.ts';
import { Controller, USUAL_DRIVES } from './raid.ts';
import { addSmartArray } from './smart-array.ts';
import { addDellRaidService, addStorage } from './storage.ts';
import type { Tasks } from './tasks.ts';
import { accept, HEALTHY, link, Refusal, ROOT } from './tree.ts';

export interface SystemOptions {
  /** By default one that only remembers whether it is on. */
  readonly machine?: Machine;
  readonly uuid?: string;
  readonly macs?: readonly string[];
  readonly drives?: readonly Drive[];
  readonly bootMode?: BootMode;
}

interface Services {
  readonly tasks: Tasks;
  readonly firmware: Firmware;
  readonly network: Network;
}

function idleMachine(): Machine {
  const machine = {
    on: false,
    powerOn: () => Object.assign(machine, { on: true }),
    powerOff: () => Object.assign(machine, { on: false }),
  };
  return machine;
}

const MANAGER_RESETS = ['GracefulRestart', 'ForceRestart'];
const KEY_RESETS = ['ResetAllKeysToDefault', 'DeleteAllKeys', 'DeletePK'];
const LEDS = ['Off', 'Lit', 'Blinking'];

export class SimulatedSystem {
  readonly path: string;
  readonly uuid: string;
  readonly macs: readonly string[];
  readonly host: Host;
  readonly bios: Bios;
  readonly raid: Controller;
  readonly slots: readonly Slot[];
  readonly log: EventLog;
  /** `enabled` becomes `active` at the next boot. */
  readonly secureBoot = { enabled: false, active: false, keys: true };
  indicator = 'Off';
  health: Health = 'OK';
  readonly #context: Context;

  /** Each system after the first has a manager of its own, as the sleds of one enclosure do. */
  constructor(context: Context, services: Services, options: SystemOptions, index: number) {
    const { tree, personality, faults } = context;
    const suffix = index === 0 ? '' : `-${index + 1}`;
    const path = `${ROOT}/Systems/${personality.systemId}${suffix}`;
    const chassis = `${ROOT}/Chassis/${personality.systemId}${suffix}`;
    const owners = { system: path, manager: context.managerPath + suffix };
    const host = new Host(options.machine ?? idleMachine(), options.bootMode ?? 'uefi', faults);
    this.#context = context;
    this.path = path;
    this.host = host;
    this.uuid = options.uuid ?? newUuid();
    this.macs = options.macs ?? [1, 2].map((port) => `52:54:00:fe:${index.toString(16).padStart(2, '0')}:0${port}`);
    this.bios = new Bios(context, path, host, services.tasks);
    this.raid = new Controller(options.drives ?? USUAL_DRIVES);
    this.log = new EventLog(context, owners[personality.log.under]);
    const mediaPath = `${owners[personality.media.under]}/VirtualMedia`;
    this.slots = addSlots(context, mediaPath);
    host.cd = () => this.slots.find(({ optical, disc }) => optical && disc)?.disc;
    host.atBoot.push(() => services.firmware.booted());

    const VirtualMedia = tree.collection(mediaPath, 'VirtualMedia');
    const linksOf = (owner: keyof typeof owners): JsonObject => ({
      ...(personality.log.under === owner && { LogServices: this.log.link }),
      ...((owner === 'manager' || personality.media.under === owner) && { VirtualMedia }),
    });
    const identity = {
      Manufacturer: personality.manufacturer,
      Model: personality.model,
      SerialNumber: `SIM${this.uuid.slice(0, 8).toUpperCase()}`,
    };
    const ManagedBy = [link(owners.manager)];
    this.#addSystem(services, {
      ...identity,
      ...linksOf('system'),
      Links: { Chassis: [link(chassis)], ManagedBy },
    });
    this.#addChassis(chassis, { ...identity, Links: { ComputerSystems: [link(path)], ManagedBy } });
    this.#addManager(owners.manager, services, {
      ...linksOf('manager'),
      Links: {
        ManagerForServers: [link(path)],
        ManagerForChassis: [link(chassis)],
        ...(personality.jobs && { Oem: { Dell: services.tasks.dellLinks } }),
      },
    });
  }

  get #status(): JsonObject {
    return { State: 'Enabled', Health: this.health, HealthRollup: this.health };
  }

  get #indicatorProperty(): JsonObject {
    if (this.#context.personality.recentSchemas) return { LocationIndicatorActive: this.indicator !== 'Off' };
    return { IndicatorLED: this.indicator };
  }

  #patchIndicator(body: JsonObject): void {
    if (this.#context.personality.recentSchemas) {
      const { LocationIndicatorActive } = accept(z.strictObject({ LocationIndicatorActive: z.boolean() }), body);
      this.indicator = LocationIndicatorActive ? 'Lit' : 'Off';
    } else this.indicator = accept(z.strictObject({ IndicatorLED: z.enum(LEDS) }), body).IndicatorLED;
  }

  #addSystem({ tasks, firmware }: Services, given: JsonObject): void {
    const { path, host, raid } = this;
    const context = this.#context;
    const { tree, personality } = context;
    const Parameters = [{ Name: 'ResetType', Required: true, DataType: 'String', AllowableValues: RESET_TYPES }];
    const info = `${path}/ResetActionInfo`;
    if (personality.resetActionInfo) tree.fixed(info, 'ActionInfo.v1_1_2', { Parameters });
    const allowed: JsonObject = personality.resetActionInfo
      ? { '@Redfish.ActionInfo': info }
      : { 'ResetType@Redfish.AllowableValues': RESET_TYPES };
    const hpe = personality.storage.smartArray && addSmartArray(context, path, raid, host);
    const postState = (): string => (host.inPost ? 'InPost' : host.machine.on ? 'FinishedPost' : 'PowerOff');
    const unchanging = {
      ...given,
      ...addParts(context, path, this.macs),
      UUID: this.uuid,
      SystemType: 'Physical',
      Bios: this.bios.link,
      SecureBoot: this.#addSecureBoot(),
      Storage: addStorage(context, path, { controller: raid, host, tasks }),
      ...(personality.jobs && {
        Links: { ...(given.Links as JsonObject), Oem: { Dell: addDellRaidService(context, path, raid, tasks) } },
      }),
      Actions: tree.action(path, 'ComputerSystem.Reset', ({ body }) => host.reset(body), allowed),
    };
    tree.add(path, {
      type: 'ComputerSystem.v1_13_0',
      get: () => ({
        ...unchanging,
        ...this.#indicatorProperty,
        PowerState: host.powerState,
        Boot: host.bootProperty,
        BiosVersion: firmware.versions.bios,
        Status: this.#status,
        ...(hpe && { Oem: { Hpe: { ...hpe, PostState: postState() } } }),
      }),
      patch: ({ body: { Boot, ...rest } }) => {
        if (!Boot || Object.keys(rest).length > 0) this.#patchIndicator(rest);
        if (Boot) host.patchBoot(Boot);
      },
    });
  }

  #addSecureBoot(): JsonObject {
    const { tree } = this.#context;
    const { secureBoot, host } = this;
    const path = `${this.path}/SecureBoot`;
    const isUefi = (): boolean => host.boot.BootSourceOverrideMode === 'UEFI';
    host.atBoot.push(() => {
      secureBoot.active = secureBoot.enabled && isUefi();
    });
    const resetKeys = ({ body }: { body: JsonObject }): void => {
      secureBoot.keys = accept(z.object({ ResetKeysType: z.enum(KEY_RESETS) }), body).ResetKeysType === KEY_RESETS[0];
    };
    const Actions = tree.action(path, 'SecureBoot.ResetKeys', resetKeys, {
      'ResetKeysType@Redfish.AllowableValues': KEY_RESETS,
    });
    return tree.add(path, {
      type: 'SecureBoot.v1_1_0',
      get: () => ({
        SecureBootEnable: secureBoot.enabled,
        SecureBootCurrentBoot: secureBoot.active ? 'Enabled' : 'Disabled',
        SecureBootMode: secureBoot.keys ? 'DeployedMode' : 'SetupMode',
        Actions,
      }),
      patch({ body }) {
        const { SecureBootEnable } = accept(z.strictObject({ SecureBootEnable: z.boolean() }), body);
        if (SecureBootEnable && !isUefi()) throw new Refusal(400, 'PropertyValueConflict', 'Secure Boot needs UEFI.');
        secureBoot.enabled = SecureBootEnable;
      },
    });
  }

  #addChassis(path: string, given: JsonObject): void {
    const unchanging = { ...given, ...addSensors(this.#context, path), ChassisType: 'RackMount' };
    this.#context.tree.add(path, {
      type: 'Chassis.v1_14_0',
      get: () => ({ ...unchanging, ...this.#indicatorProperty, Status: this.#status }),
      patch: ({ body }) => this.#patchIndicator(body),
    });
  }

  #addManager(path: string, { firmware, network }: Services, given: JsonObject): void {
    const { tree, personality, restart } = this.#context;
    const reset = ({ body }: { body: JsonObject }): void => {
      accept(z.strictObject({ ResetType: z.enum(MANAGER_RESETS).optional() }), body);
      restart();
    };
    const Actions = tree.action(path, 'Manager.Reset', reset, { 'ResetType@Redfish.AllowableValues': MANAGER_RESETS });
    tree.add(path, {
      type: 'Manager.v1_10_0',
      get: () => ({
        ...given,
        ...network.managerLinks,
        TimeZoneName: network.timezone,
        ManagerType: 'BMC',
        Model: personality.managerModel,
        FirmwareVersion: firmware.versions.bmc,
        Status: HEALTHY,
        Actions,
      }),
      patch({ body }) {
        network.timezone = accept(z.strictObject({ TimeZoneName: z.string() }), body).TimeZoneName;
      },
    });
  }
}
