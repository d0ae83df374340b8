import { capabilityOf } from '../../model/disk-layout.ts';
import type { JsonObject } from '../../model/json.ts';
import type { BootMode } from '../../model/node.ts';
import { conflict } from '../../model/problem.ts';
import { readFacts } from '../../store/facts.ts';
import { instanceLayoutOf } from '../glance/resolved.ts';
import { imageInfoFor } from '../images/prepare.ts';
import type { Call } from '../interfaces.ts';
import { packedConfigDrive } from './config-drive.ts';

export function bootModeFor({ kit, node }: Call): BootMode {
  const declared = capabilityOf(node, 'boot_mode');
  if (declared === 'bios' || declared === 'uefi') return declared;
  return node.boot_mode ?? kit.settings.deploy.default_boot_mode;
}

function layoutInfo(call: Call): JsonObject {
  const layout = instanceLayoutOf(call.node);
  if (!layout) return { image_type: 'whole-disk' };
  const ephemeral_format = layout.ephemeral_format ?? call.kit.settings.pxe.default_ephemeral_format;
  // The stock agent looks for a config drive here when there is none beside image_info, and fails without the key.
  return {
    ...layout,
    ephemeral_format,
    image_type: 'partition',
    deploy_boot_mode: bootModeFor(call),
    configdrive: null,
  };
}

/** The arguments of `write_image`. They may hold secrets, so they are made when it starts and never stored. */
export async function writeImageArgs(call: Call): Promise<JsonObject> {
  // There it is a step like any other, with the arguments that the operator gave it.
  if (call.node.deploy_interface === 'custom-agent') return {};
  return {
    image_info: { ...(await imageInfoFor(call)), ...layoutInfo(call) },
    configdrive: await packedConfigDrive(call),
  };
}

export async function writeArchiveArgs(call: Call): Promise<JsonObject> {
  const { storage } = (await readFacts(call.kit.store.read, call.node.uuid, 'layout')) ?? {};
  if (!storage)
    throw conflict('write_archive needs instance_info.image_type to be archive from the start of the deploy.');
  return { image_info: await imageInfoFor(call), storage, configdrive: await packedConfigDrive(call) };
}
