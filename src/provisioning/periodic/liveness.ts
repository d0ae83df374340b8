/** Checks that deployed machines answer on a TCP port, and can put those that do not into rescue. */
import { once } from 'node:events';
import { connect } from 'node:net';
import * as z from 'zod';
import { formatIp } from '../../model/ip.ts';
import type { Node } from '../../model/node.ts';
import { portNumber } from '../../model/parse.ts';
import { codeOf, Problem } from '../../model/problem.ts';
import { timestamp } from '../../model/time.ts';
import { addressesHeldBy } from '../../networking/addresses.ts';
import { hostPort } from '../../platform/hosts.ts';
import { ports } from '../../store/inventory.ts';
import { record, recordAlone } from '../../store/journal.ts';
import { nodes, revise } from '../../store/tables.ts';
import { provision } from '../provision.ts';
import type { Services } from '../services.ts';
import type { PeriodicJob } from './rounds.ts';
import { ifUnchanged, Streaks, visitNodes } from './rounds.ts';

const WIDTH = 64;

/** In `driver_info`, which tenants cannot write: they must not choose what the conductor connects to. */
const overrides = z.object({
  liveness_address: z.string().optional().catch(undefined),
  liveness_port: portNumber.optional().catch(undefined),
});

/** The node's own setting, or else the addresses that its ports hold from our DHCP. */
async function addressesOf({ store }: Services, node: Node, given: string | undefined): Promise<string[]> {
  if (given) return [given];
  const macs = (await ports.list(store.read, { node_uuid: node.uuid })).map(({ address }) => address);
  return (await addressesHeldBy(store.read, macs)).map(formatIp);
}

/** Why the port cannot be reached, or `undefined` if it can. */
async function probe(host: string, port: number, timeoutMs: number, signal: AbortSignal): Promise<string | undefined> {
  const socket = connect({ host, port, timeout: timeoutMs });
  socket.on('timeout', () => socket.destroy(new Error('timed out')));
  try {
    await once(socket, 'connect', { signal });
    return undefined;
  } catch (error) {
    signal.throwIfAborted();
    return `${hostPort(host, port)} (${codeOf(error) ?? 'no answer'})`;
  } finally {
    socket.destroy();
  }
}

async function rescue(kit: Services, uuid: string, rescuePassword: string): Promise<void> {
  try {
    await kit.store.write(async (tx) => {
      const node = await nodes.require(tx, uuid);
      const untouched = node.provision_state === 'active' && node.unreachable_since && !node.protected;
      if (untouched) await provision({ tx, kit, node, actor: null }, 'rescue', { rescuePassword });
    });
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    await recordAlone(kit.store, uuid, { kind: 'monitoring', severity: 'error', message: error.message });
  }
}

async function check(kit: Services, node: Node, streaks: Streaks, signal: AbortSignal): Promise<void> {
  const { port, timeout, failures, rescue_password } = kit.settings.liveness;
  const { liveness_address, liveness_port = port } = overrides.parse(node.driver_info);
  const hosts = await addressesOf(kit, node, liveness_address);
  if (hosts.length === 0) return;
  const faults = await Promise.all(hosts.map((host) => probe(host, liveness_port, timeout * 1000, signal)));
  const alive = faults.includes(undefined);
  const changed = alive
    ? node.unreachable_since !== null
    : streaks.extend(node) >= failures && node.unreachable_since === null;
  if (!changed) return;
  await ifUnchanged(kit, node, async ({ tx }) => {
    await revise(tx, nodes, node, { unreachable_since: alive ? null : timestamp(Date.now()) });
    const message = alive
      ? 'The OS answers again'
      : `The OS has failed ${failures} checks in a row at ${faults.join(', ')}`;
    await record(tx, node.uuid, { kind: 'monitoring', severity: alive ? 'info' : 'error', message });
  });
  if (!alive && rescue_password) await rescue(kit, node.uuid, rescue_password);
}

export function liveness(kit: Services): PeriodicJob {
  const streaks = new Streaks();
  const where = { provision_state: 'active', power_state: 'power on', maintenance: false, reservation: null };
  return {
    name: 'liveness check',
    seconds: kit.settings.liveness.interval,
    round(signal): Promise<void> {
      streaks.nextRound();
      return visitNodes(kit, { where, width: WIDTH, signal }, (node) => check(kit, node, streaks, signal));
    },
  };
}
