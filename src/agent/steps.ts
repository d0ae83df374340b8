/** The deploy and clean steps that the agent offers. */

import type { Disk } from '../model/disk.ts';
import { describeDisk } from '../model/disk.ts';
import type { DiskPolicy } from '../model/disk-choice.ts';
import { chooseRootDisk, diskPolicyOf, survey } from '../model/disk-choice.ts';
import { imageOf } from '../model/image.ts';
import type { JsonObject } from '../model/json.ts';
import { parse } from '../model/parse.ts';
import { invalid, messageOf } from '../model/problem.ts';
import type { StepKind } from '../model/recipes.ts';
import { formatSize } from '../model/size.ts';
import { formatDuration } from '../model/time.ts';
import type { AgentNode } from '../protocols/agent/messages.ts';
import { imageInfo } from '../protocols/agent/messages.ts';
import { assertPolicyFits } from './disk-guards.ts';
import type { Disks } from './disks/disks.ts';
import { withDisk } from './disks/disks.ts';
import type { Patience } from './download.ts';
import { eraseMetadata } from './erase.ts';
import { writeImage } from './write-image.ts';

/** What the agent has to work with. */
export interface Workshop {
  readonly disks: Disks;
  readonly patience: Patience;
  readonly signal: AbortSignal;
  log(line: string): void;
}

interface OfferedStep {
  readonly priority: number;
  /** Returns a sentence on what it did, for the journal. */
  run(shop: Workshop, node: AgentNode, args: JsonObject): Promise<string>;
}

async function disksAndPolicy(disks: Disks, node: AgentNode): Promise<[Disk[], DiskPolicy]> {
  const present = await disks.list();
  const policy = diskPolicyOf(node);
  assertPolicyFits(present, policy);
  return [present, policy];
}

const writeImageStep: OfferedStep = {
  priority: 0,
  async run({ disks, patience, signal, log }, node, args): Promise<string> {
    const info = parse(imageInfo, args.image_info, 'image_info');
    if (args.configdrive) throw invalid('This agent cannot write a config drive. Deploy without one.');
    const image = imageOf({
      image_source: info.urls[0] ?? null,
      image_os_hash_algo: info.os_hash_algo ?? null,
      image_os_hash_value: info.os_hash_value ?? null,
      image_checksum: info.checksum ?? null,
      image_disk_format: info.disk_format ?? null,
      image_type: info.image_type ?? null,
    });
    const disk = chooseRootDisk(...(await disksAndPolicy(disks, node)));
    log(`Writing ${info.id} to ${describeDisk(disk)}`);
    const began = performance.now();
    const bytes = await withDisk(disks, disk, (target) => writeImage(target, image, patience, signal));
    return `Wrote ${formatSize(bytes)} to ${describeDisk(disk)} in ${formatDuration(performance.now() - began)}; its ${image.checksum.algorithm} checksum matches`;
  },
};

const eraseMetadataStep: OfferedStep = {
  priority: 99,
  async run({ disks }, node): Promise<string> {
    const { usable, spared } = survey(...(await disksAndPolicy(disks, node)));
    const targets = usable.map(([disk]) => disk);
    // A controller with no driver looks just like this, and its disks would reach the next tenant unwiped.
    if (targets.length + spared.length === 0) {
      throw invalid(
        "The agent sees no disks. Check the storage controller or, for a machine that has none, turn off the node's automated_clean.",
      );
    }
    const results = await Promise.allSettled(targets.map((disk) => withDisk(disks, disk, eraseMetadata)));
    const failures = results.flatMap((result, at) =>
      result.status === 'rejected' ? [`${targets[at]?.name}: ${messageOf(result.reason)}`] : [],
    );
    if (failures.length > 0) throw invalid(`Could not wipe ${failures.join('; ')}`);
    const left = spared.map(({ disk, reason }) => `; left ${describeDisk(disk)} alone because ${reason}`);
    return `Wiped the metadata of ${targets.map(describeDisk).join(', ') || 'no disk'}${left.join('')}`;
  },
};

export const STEPS: Readonly<Record<StepKind, Readonly<Record<string, OfferedStep>>>> = {
  deploy: { write_image: writeImageStep },
  clean: { erase_devices_metadata: eraseMetadataStep },
  service: {},
};
