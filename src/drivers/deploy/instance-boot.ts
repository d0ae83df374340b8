/** The step `prepare_instance_boot`: has the agent make the written disk bootable. */

import { isArchive } from '../../model/image.ts';
import type { JsonObject } from '../../model/json.ts';
import { parse } from '../../model/parse.ts';
import { softwareDisksIn } from '../../model/raid/config.ts';
import type { NoArgs, Outcome } from '../../model/step.ts';
import { DONE } from '../../model/step.ts';
import type { PartitionUuids } from '../../protocols/agent/boot-commands.ts';
import { partitionUuids } from '../../protocols/agent/boot-commands.ts';
import type { AgentClient } from '../../protocols/agent/client.ts';
import { describeCommandError } from '../../protocols/agent/client.ts';
import { sentencesIn } from '../../protocols/agent/messages.ts';
import { writeFacts } from '../../store/facts.ts';
import { instanceLayoutOf } from '../glance/resolved.ts';
import type { Call, OfferedStep } from '../interfaces.ts';
import { offered } from '../interfaces.ts';
import { nodeForAgent } from './agent-params.ts';
import { askAgent } from './agent-steps.ts';
import { bootModeFor } from './write-args.ts';

const POLL_MS = 10_000;

/** The command is the first of its name after the `commands` that the agent had run in this boot. */
type Memory = { session: string; commands: number; params: JsonObject };

/** `undefined` for a whole-disk image on BIOS, which boots as it is. */
function bootloaderParams(call: Call, uuids: PartitionUuids): JsonObject | undefined {
  const { node } = call;
  const target_boot_mode = bootModeFor(call);
  const partitioned = instanceLayoutOf(node) !== undefined;
  const onRaid =
    uuids['software raid'] ?? [node.target_raid_config, node.raid_config].flatMap(softwareDisksIn).length > 0;
  if (!partitioned && !onRaid && target_boot_mode === 'bios') return undefined;
  return {
    root_uuid: (onRaid && node.instance_info.image_rootfs_uuid) || (uuids['root uuid'] ?? null),
    efi_system_part_uuid: (partitioned && target_boot_mode === 'uefi' && uuids['efi system partition uuid']) || null,
    prep_boot_part_uuid: uuids['PReP Boot partition uuid'] ?? null,
    target_boot_mode,
  };
}

async function askPartitions({ kit, node }: Call, agent: AgentClient): Promise<PartitionUuids> {
  const ask = async (params: JsonObject): Promise<PartitionUuids> =>
    parse(partitionUuids, (await agent.call('standby.get_partition_uuids', params)) ?? {}, "The agent's partitions");
  const uuids = await ask({});
  if (!uuids['wants node']) return uuids;
  return ask({ node: nodeForAgent(node, kit.settings), partition_image: instanceLayoutOf(node) !== undefined });
}

export const prepareInstanceBoot: OfferedStep = offered<NoArgs, Memory>({
  priority: { deploy: 60 },
  onCrash: 'look',
  run: (context, kit) =>
    askAgent(context, kit, async (agent, session): Promise<Outcome<Memory>> => {
      const { node, memory, note, write } = context;
      // write_archive has installed the boot loader, while it had the OS mounted.
      if (isArchive(node.instance_info)) return DONE;
      if (memory?.session !== session) {
        const params = bootloaderParams({ kit, node }, await askPartitions({ kit, node }, agent));
        const ephemeral_mb = instanceLayoutOf(node)?.ephemeral_mb ?? 0;
        write((tx) => writeFacts(tx, node.uuid, 'layout', { ephemeral_mb }).then(() => undefined));
        if (!params) return DONE;
        return { kind: 'again', memory: { session, commands: (await agent.commands()).length, params } };
      }
      const { command_status, command_result, command_error } =
        (await agent.commands()).slice(memory.commands).find((each) => each.command_name === 'install_bootloader') ??
        (await agent.start('image.install_bootloader', memory.params));
      if (command_status === 'RUNNING')
        return { kind: 'wait', reason: 'the agent to install the boot loader', pollMs: POLL_MS, alive: true };
      if (command_status !== 'SUCCEEDED') return { kind: 'failed', error: describeCommandError(command_error) };
      for (const message of sentencesIn(command_result ?? undefined)) note({ kind: 'agent', message });
      return DONE;
    }),
});
