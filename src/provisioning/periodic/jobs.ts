/** The conductor's periodic work. Time-outs are not here: a waiting run is woken at its own deadline. */

import { Consoles, TEND_SECONDS } from '../../drivers/console/consoles.ts';
import { hasRun, STATE_NAMES } from '../../model/states.ts';
import { formatDuration } from '../../model/time.ts';
import { trimAudit } from '../../store/audit.ts';
import { trimEvents } from '../../store/events.ts';
import { pruneJournal, record } from '../../store/journal.ts';
import { allocations, nodes } from '../../store/tables.ts';
import { settleAllocation } from '../allocations.ts';
import { queueKeeping } from '../queue.ts';
import type { Services } from '../services.ts';
import { driftChecking, rollingOut } from './hardware.ts';
import { leftoverMedia } from './leftover-media.ts';
import { leftoverPorts } from './leftover-ports.ts';
import { liveness } from './liveness.ts';
import { namePublishing } from './names.ts';
import { powerRecovery, powerSync } from './power-sync.ts';
import type { PeriodicJob } from './rounds.ts';
import { ifUnchanged, visitNodes } from './rounds.ts';
import { sensorReading } from './sensors.ts';

/** Any conductor takes these up, so an allocation does not depend on the process that accepted it. */
const pendingAllocations = (kit: Services): PeriodicJob => ({
  name: 'pending allocations',
  seconds: 1,
  async round(): Promise<void> {
    for (const { uuid } of await allocations.list(kit.store.read, { state: 'allocating' })) {
      await kit.store.write(async (tx) => {
        const allocation = await allocations.find(tx, { uuid, state: 'allocating' });
        if (allocation) await settleAllocation({ tx, kit }, allocation);
      });
    }
  },
});

/** Only says so. Some steps, such as a NIC's firmware update, do take the network away, so the run keeps its own time-out. */
const silentAgents = (kit: Services): PeriodicJob => ({
  name: 'silent agents',
  seconds: Math.min(30, kit.settings.api.ramdisk_heartbeat_timeout),
  round: (signal) =>
    visitNodes(
      kit,
      { where: { provision_state: { oneOf: STATE_NAMES.filter(hasRun) } }, width: 1, signal },
      async (node) => {
        const { agent } = node;
        const silence = Date.now() - (agent?.contact?.at ?? Number.POSITIVE_INFINITY);
        if (!agent || agent.silent || silence < 1000 * kit.settings.api.ramdisk_heartbeat_timeout) return;
        await ifUnchanged(kit, node, async ({ tx }) => {
          await nodes.update(tx, node, { ...node, agent: { ...agent, silent: true } });
          const message = `No heartbeat from the agent at ${agent.contact?.url} for ${formatDuration(silence)}. Look at the machine's console`;
          await record(tx, node.uuid, { kind: 'agent', severity: 'warning', message, detail: { silent: true } });
        });
      },
    ),
});

function journalTrimming({ store, settings }: Services): PeriodicJob {
  let trimmed = 0;
  return {
    name: 'journal trimming',
    seconds: 30,
    async round(): Promise<void> {
      trimmed = await pruneJournal(store, settings.conductor.node_history_max_entries, trimmed);
    },
  };
}

const DAY_MS = 24 * 3600 * 1000;

const recordTrimming = ({ store, settings }: Services): PeriodicJob => ({
  name: 'trimming of events and the audit trail',
  seconds: 30,
  async round(signal): Promise<void> {
    await trimEvents(store, settings.events.max_entries, signal);
    await trimAudit(store, Date.now() - settings.audit.retention_days * DAY_MS, signal);
  },
});

export const periodicJobs = (kit: Services): PeriodicJob[] => [
  ...[powerSync, powerRecovery, liveness, pendingAllocations, silentAgents, journalTrimming].map((job) => job(kit)),
  recordTrimming(kit),
  leftoverMedia(kit),
  leftoverPorts(kit),
  namePublishing(kit),
  sensorReading(kit),
  { name: 'resuming consoles', seconds: TEND_SECONDS, round: () => kit.shared(Consoles).resume() },
  queueKeeping(kit),
  rollingOut(kit),
  driftChecking(kit),
];
