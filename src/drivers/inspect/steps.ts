import { lookup } from 'node:dns/promises';
import { bmcHostsOf } from '../../model/inspection/identity.ts';
import { addressIn } from '../../model/inspection/networks.ts';
import type { Node } from '../../model/node.ts';
import type { NoArgs, Outcome, PlannedStep } from '../../model/step.ts';
import { DONE } from '../../model/step.ts';
import { formatDuration } from '../../model/time.ts';
import type { DriverStep } from '../interfaces.ts';

/**
 * Turns the node's stored inventory into properties and ports, and applies the rules.
 * An interface puts it after whichever of its own steps stores one. `provisioning` has the code.
 */
export const PROCESS_INVENTORY: PlannedStep = { name: 'inspection.process', args: {}, title: 'Process the inventory' };

/** `bmc` has the IP addresses of the node's BMC, by which a machine with no port is recognised. */
export type Expectation = { bmc: string[]; until: number };

/** A name that does not resolve is only one clue fewer. */
async function bmcAddressesOf(node: Node): Promise<string[]> {
  const resolve = async (host: string): Promise<string[]> =>
    addressIn(host) !== undefined
      ? [host]
      : (await lookup(host, { all: true }).catch(() => [])).map(({ address }) => address);
  return (await Promise.all(bmcHostsOf(node.driver_info).map(resolve))).flat();
}

export const awaitInventory: DriverStep<NoArgs, Expectation> = {
  name: 'inspection.await',
  onCrash: 'repeat',
  async run({ node, callbacks, memory }, { settings }): Promise<Outcome<Expectation>> {
    if (callbacks.some(({ kind }) => kind === 'inventory')) return DONE;
    const timeoutMs = 1000 * settings.conductor.inspect_wait_timeout;
    const expected = memory ?? { bmc: await bmcAddressesOf(node), until: Date.now() + timeoutMs };
    const reason = node.agent?.contact
      ? 'an inventory: the agent is running, but has sent none. Its ramdisk may be unable to inspect'
      : 'the agent to boot and send an inventory';
    // Heartbeats put the runner's own time-out off, so an agent that cannot inspect would be waited on for ever.
    const left = expected.until - Date.now();
    if (left > 0) return { kind: 'wait', reason, pollMs: left, memory: expected };
    return { kind: 'failed', error: `Timed out after ${formatDuration(timeoutMs)} waiting for ${reason}.` };
  },
};
