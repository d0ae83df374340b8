import { invalid } from '../../model/problem.ts';
import { offer } from '../../model/spelling.ts';
import { sha256 } from '../../platform/hash.ts';
import { showUrl } from '../../protocols/http.ts';
import { isDeclined } from '../../protocols/redfish/errors.ts';
import {
  assertFits,
  canPull,
  canPush,
  pullFirmware,
  pushFirmware,
  readComponents,
  readFirmwareInventory,
  updateService,
} from '../../protocols/redfish/firmware.ts';
import type { FirmwareImage } from '../firmware/components.ts';
import { firmwareImages, firmwareUpdates, storeFirmware } from '../firmware/components.ts';
import { withFirmwareFile } from '../firmware/download.ts';
import { relayUrl } from '../firmware/relay.ts';
import type { Call, Interfaces } from '../interfaces.ts';
import { ON_REQUEST } from '../interfaces.ts';
import { machineOf, redfishImplementation } from './bmc.ts';
import type { Change, Scene } from './change.ts';
import type { Sequence } from './sequence.ts';
import { sequenceStep } from './sequence.ts';

/** `either` pulls, and pushes if the BMC declines that. */
type Transfer = 'pull' | 'push' | 'either';

const callOf = ({ kit, context: { node, signal } }: Scene): Call => ({ kit, node, signal });

/** Every file is checked before the first is flashed. */
async function planTransfers(scene: Scene, images: readonly FirmwareImage[]): Promise<Transfer[]> {
  const { machine } = scene;
  const service = await updateService(machine);
  const components = (await readComponents(machine)).map(({ component }) => component);
  const transfers: Transfer[] = [];
  for (const image of images) {
    const { component, checksum, url } = image;
    if (component && !components.includes(component))
      throw invalid(`The machine has no component ${component}. ${offer(component, components)}`);
    // Only an upload ensures that the bytes which were checked are those that are flashed, and keeps a login from the BMC.
    const prefersPush = checksum !== undefined || new URL(url).username !== '' || !canPull(service);
    const transfer = image.transfer ?? (canPush(service) ? (prefersPush ? 'push' : 'either') : 'pull');
    if (transfer === 'push' && !canPush(service)) throw machine.lacks('firmware uploads. Leave transfer out');
    if (checksum || transfer === 'push')
      await withFirmwareFile(callOf(scene), image, async (file) => assertFits(machine, service, file));
    transfers.push(transfer);
  }
  return transfers;
}

function flashing(scene: Scene, image: FirmwareImage, transfer: Transfer | undefined): Change {
  const { machine, kit } = scene;
  const { component, url, wait = 0 } = image;
  const push = (): Promise<string | null> =>
    withFirmwareFile(callOf(scene), image, (file) =>
      pushFirmware(machine, file, component, 1000 * kit.settings.redfish.operation_timeout),
    );
  /** With no component named, any version that changes will do. */
  const version = async (): Promise<string | null> => {
    if (component) return (await readComponents(machine, component))[0]?.current_version ?? null;
    const all = (await readFirmwareInventory(machine)).map(({ name, version }) => `${name} ${version}`).sort();
    return all.length > 0 ? sha256(all.join()) : null;
  };
  return {
    what: `flash ${showUrl(url)}`,
    flash: component === 'bmc' ? 'bmc' : 'host',
    reboot: component !== 'bmc',
    inDoubt: 'ask',
    mayNotShow: true,
    pauseMs: 1000 * wait,
    before: version,
    send: () =>
      transfer === 'push'
        ? push()
        : pullFirmware(machine, image.relayed ? relayUrl(callOf(scene), image) : url, component).catch(
            (error: unknown) => {
              if (transfer !== 'either' || !isDeclined(error)) throw error;
              return push();
            },
          ),
    async lacking(before): Promise<string | undefined> {
      const now = await version();
      if (now !== null && now !== before) return undefined;
      return component
        ? `The ${component} firmware is still ${before ?? 'of no known version'}.`
        : 'No version has changed.';
    },
  };
}

export const flashImages = <Args>(imagesIn: (args: Args) => readonly FirmwareImage[]): Sequence<Args, Transfer[]> => ({
  plan: (scene, args) => planTransfers(scene, imagesIn(args)),
  changes: (scene, transfers, args) => imagesIn(args).map((image, at) => flashing(scene, image, transfers[at])),
  async finish({ machine, context }, _, args) {
    const reading = await readComponents(machine);
    const flashed = imagesIn(args).flatMap(({ component }) => component ?? []);
    context.write((tx, { uuid }) => storeFirmware(tx, uuid, reading, flashed));
  },
});

export const updateFirmware = sequenceStep(
  { priority: ON_REQUEST, args: firmwareImages },
  flashImages((args) => args.firmware_images),
);

export const redfishFirmware: Interfaces['firmware'] = {
  ...redfishImplementation,
  read: async (call) => readComponents(machineOf(call)),
  steps: {
    update: sequenceStep(
      { priority: ON_REQUEST, args: firmwareUpdates },
      flashImages((args) => args.settings),
    ),
  },
};
