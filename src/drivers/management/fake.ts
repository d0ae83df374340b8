import type { FakeHardware } from '../../model/facts.ts';
import { maskUrls } from '../../model/secrets.ts';
import { readFacts, writeFacts } from '../../store/facts.ts';
import { nodes } from '../../store/tables.ts';
import type { Call, ManagementInterface, Sensor } from '../interfaces.ts';
import { ALWAYS_VALID, MEDIA_TYPES } from '../interfaces.ts';

const read = async ({ kit, node }: Call): Promise<FakeHardware> =>
  (await readFacts(kit.store.read, node.uuid, 'fake')) ?? {};

const change = ({ kit, node }: Call, to: (before: FakeHardware) => FakeHardware): Promise<void> =>
  kit.store.write(async (tx) => {
    await nodes.require(tx, node.uuid);
    const before = (await readFacts(tx, node.uuid, 'fake')) ?? {};
    await writeFacts(tx, node.uuid, 'fake', { ...before, ...to(before) });
  });

const setLight = (call: Call, name: string, state: string): Promise<void> =>
  change(call, ({ indicators }) => ({ indicators: { ...indicators, [name]: state } }));

/** On while the event log has its one entry. It is not among the indicators that are listed. */
const LOG_LIGHT = 'event-log@bmc';

const SENSORS: readonly Sensor[] = [
  { name: 'Fake inlet', kind: 'temperature', value: 21, unit: 'celsius', health: 'OK' },
  { name: 'Fake fan', kind: 'fan', value: 4800, unit: 'rpm', health: 'OK' },
  { name: 'Fake supply', kind: 'power', value: 180, unit: 'watts', health: 'OK' },
];

const nothing = async (): Promise<void> => {};

export const fakeManagement: ManagementInterface = {
  ...ALWAYS_VALID,
  bootDevices: ['pxe'],
  getBootDevice: async () => ({ boot_device: 'pxe', persistent: false }),
  setBootDevice: nothing,
  injectNmi: nothing,
  health: async () => 'OK',
  sensors: async () => SENSORS,
  resetBmc: nothing,
  eventLog: {
    read: async (call) =>
      (await read(call)).indicators?.[LOG_LIGHT] === 'off'
        ? []
        : [{ id: '1', at: call.node.created_at, severity: 'OK', message: 'The fake BMC started' }],
    clear: (call) => setLight(call, LOG_LIGHT, 'off'),
  },
  bootMode: { get: async ({ node }) => node.boot_mode, set: nothing },
  secureBoot: { get: async ({ node }) => node.secure_boot, set: nothing },

  indicators: {
    list: async () => [
      { name: 'led-0@chassis', readonly: true, states: ['off', 'on'] },
      { name: 'led@system', readonly: false, states: ['blinking', 'off', 'on'] },
    ],
    get: async (call, name) => (await read(call)).indicators?.[name] ?? 'on',
    set: setLight,
  },

  media: {
    async list(call) {
      const { media = {} } = await read(call);
      return MEDIA_TYPES.map((type) => ({ media_types: [type], inserted: type in media, image: media[type] ?? null }));
    },
    attach: (call, type, url) => change(call, ({ media }) => ({ media: { ...media, [type]: maskUrls(url) } })),
    detach: (call, types) =>
      change(call, ({ media = {} }) => ({
        media: Object.fromEntries(Object.entries(media).filter(([type]) => !types.some((each) => each === type))),
      })),
  },
};
