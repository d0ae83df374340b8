/** Prometheus's view of the server. Loaded by the first scrape. */

import { AggregatorRegistry, collectDefaultMetrics, Registry } from 'prom-client';
import { VERDICTS } from '../../model/hardware/check.ts';
import { STATE_NAMES } from '../../model/states.ts';
import { VERSION } from '../../platform/installation.ts';
import type { NodeReading } from '../../provisioning/periodic/sensors.ts';
import { SensorReadings } from '../../provisioning/periodic/sensors.ts';
import type { Services } from '../../provisioning/services.ts';
import { countAllocations, countNodes, countRuns } from '../../store/census.ts';
import type { Reader } from '../../store/engine.ts';
import { countVerdicts } from '../../store/hardware.ts';
import type { Tally } from '../observe.ts';
import { LATENCY_BOUNDS, talliesOf } from '../observe.ts';
import { databaseAnswers } from './health.ts';

interface Sample {
  readonly labels: Readonly<Record<string, string | number>>;
  readonly value: number;
  readonly metricName?: string;
}

/** In the form in which prom-client takes figures that were gathered elsewhere. */
const family = (type: 'gauge' | 'counter' | 'histogram', name: string, help: string, values: Sample[]): object => ({
  type,
  name: `rackwake_${name}`,
  help,
  values,
  aggregator: 'sum',
});

const gauge = (name: string, help: string, value: number, labels: Sample['labels'] = {}): object =>
  family('gauge', name, help, [{ labels, value }]);

/** A gauge with one label. The `usual` values are there even at 0, so that an alert on one has a series to watch. */
function gaugeBy(
  name: string,
  help: string,
  label: string,
  usual: readonly string[],
  counts: [string, number][],
): object {
  const sums = new Map(usual.map((key) => [key, 0]));
  for (const [key, count] of counts) sums.set(key, (sums.get(key) ?? 0) + count);
  return family(
    'gauge',
    name,
    help,
    [...sums].map(([key, value]) => ({ labels: { [label]: key }, value })),
  );
}

function requestFamilies(tallies: readonly Tally[]): object[] {
  const latency = 'http_request_duration_seconds';
  const counts = tallies.flatMap(({ method, route, byStatus }) =>
    [...byStatus].map(([status, value]) => ({ labels: { method, route, status }, value })),
  );
  const latencies = tallies.flatMap(({ method, route, within, count, seconds }) => {
    const part = (suffix: string, value: number, bound = {}): Sample => ({
      metricName: `rackwake_${latency}_${suffix}`,
      labels: { method, route, ...bound },
      value,
    });
    const buckets = [...within, count].map((value, at) => part('bucket', value, { le: LATENCY_BOUNDS[at] ?? '+Inf' }));
    return [...buckets, part('sum', seconds), part('count', count)];
  });
  return [
    family('counter', 'http_requests_total', 'Requests answered.', counts),
    family('histogram', latency, 'Time from a request to the end of its answer.', latencies),
  ];
}

async function fleetFamilies(db: Reader): Promise<object[]> {
  const nodes = await countNodes(db);
  const { lagMs, ...runs } = await countRuns(db, Date.now());
  const allocations = await countAllocations(db);
  const nodesBy = (
    label: 'provision_state' | 'power_state' | 'maintenance' | 'fault',
    usual: readonly string[],
    absent = 'none',
  ): object =>
    gaugeBy(
      `nodes_by_${label}`,
      `Nodes, by ${label.replace('_', ' ')}.`,
      label,
      usual,
      nodes.map((group) => [String(group[label] ?? absent), group.count]),
    );
  return [
    nodesBy('provision_state', STATE_NAMES),
    nodesBy('power_state', ['power on', 'power off', 'unknown'], 'unknown'),
    nodesBy('maintenance', ['true', 'false']),
    nodesBy('fault', ['none', 'power failure', 'clean failure']),
    gaugeBy(
      'nodes_by_drift',
      'Nodes, by their last check against their profiles.',
      'verdict',
      VERDICTS,
      await countVerdicts(db),
    ),
    gaugeBy('runs', 'Workflows under way.', 'state', [], Object.entries(runs)),
    gauge('run_lag_seconds', 'How long the oldest due run has waited for a conductor.', lagMs / 1000),
    gaugeBy('allocations', 'Allocations, by state.', 'state', ['allocating', 'active', 'error'], allocations),
  ];
}

const HEALTH_LEVELS = { OK: 0, Warning: 1, Critical: 2 } as const;

function sensorFamilies(readings: readonly NodeReading[]): object[] {
  if (readings.length === 0) return [];
  const [values, healths, ups, times]: [Sample[], Sample[], Sample[], Sample[]] = [[], [], [], []];
  for (const { uuid, name, at, sensors } of readings) {
    const node = { node_uuid: uuid, node_name: name ?? '' };
    ups.push({ labels: node, value: Number(sensors !== undefined) });
    times.push({ labels: node, value: at / 1000 });
    const seen = new Map<string, number>();
    for (const { name, kind, unit, value, health } of sensors ?? []) {
      // Dell calls the sensor of every processor "Temp", and two series may not have the same labels.
      const instance = (seen.get(name) ?? 0) + 1;
      seen.set(name, instance);
      const labels = { ...node, sensor: name, index: instance, kind };
      if (value !== null) values.push({ labels: { ...labels, unit: unit ?? '' }, value });
      if (health) healths.push({ labels, value: HEALTH_LEVELS[health] });
    }
  }
  return [
    family('gauge', 'sensor_value', "A sensor's last reading.", values),
    family('gauge', 'sensor_health', '0 for OK, 1 for a warning, 2 for critical.', healths),
    family('gauge', 'sensors_up', "Whether the last try at a node's sensors worked.", ups),
    family('gauge', 'sensors_timestamp_seconds', 'When that try was.', times),
  ];
}

const ofProcess = new Registry();
collectDefaultMetrics({ register: ofProcess });
// These gauges have the names of counters, and each is only the sum of another.
for (const name of ['handles', 'requests', 'resources']) ofProcess.removeSingleMetric(`nodejs_active_${name}_total`);

/** A server that has lost its database still reports on itself. */
export async function exposition(services: Services): Promise<string> {
  const up = await databaseAnswers(services.store);
  const families = [
    gauge('build_info', 'The release that is running.', 1, { version: VERSION }),
    gauge('database_up', 'Whether the database answers.', Number(up)),
    ...(up ? await fleetFamilies(services.store.read) : []),
    ...requestFamilies(talliesOf(services)),
    ...sensorFamilies([...services.shared(SensorReadings).byNode.values()]),
  ];
  return Registry.merge([AggregatorRegistry.aggregate([families]), ofProcess]).metrics();
}
