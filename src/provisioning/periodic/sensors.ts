/** Reads sensors ahead of time, so that a scrape of `/metrics` calls no BMC. */
import type { Sensor } from '../../drivers/interfaces.ts';
import type { Node } from '../../model/node.ts';
import { messageOf } from '../../model/problem.ts';
import type { Services } from '../services.ts';
import type { PeriodicJob } from './rounds.ts';
import { visitNodes } from './rounds.ts';

export interface NodeReading {
  readonly uuid: string;
  readonly name: string | null;
  /** Milliseconds since the epoch. */
  readonly at: number;
  /** Absent where the BMC could not be read: an old temperature would hide a new one. */
  readonly sensors: readonly Sensor[] | undefined;
}

/** The last reading of each node that this process looks after. */
export class SensorReadings {
  readonly byNode = new Map<string, NodeReading>();

  async close(): Promise<void> {
    this.byNode.clear();
  }
}

const isDeployed = (node: Node): boolean => node.instance_uuid !== null || node.provision_state === 'active';

export function sensorReading(kit: Services): PeriodicJob {
  const { send_sensor_data, enable_for_nodes, interval, workers, data_types, enable_for_undeployed_nodes } =
    kit.settings.sensor_data;
  const kinds = data_types.map((type) => type.toLowerCase());
  const wanted = ({ kind }: Sensor): boolean => kinds.includes('all') || kinds.includes(kind);
  return {
    name: 'sensor reading',
    seconds: send_sensor_data && enable_for_nodes ? interval : 0,
    async round(signal): Promise<void> {
      const { byNode } = kit.shared(SensorReadings);
      const unvisited = new Set(byNode.keys());
      await visitNodes(kit, { where: { maintenance: false }, width: workers, signal }, async (node) => {
        const { uuid, name, provision_state } = node;
        if (provision_state === 'enroll' || !(enable_for_undeployed_nodes || isDeployed(node))) return;
        const reading = kit.interfacesOf(node).management.sensors?.({ kit, node, signal });
        if (!reading) return;
        const sensors = await reading.catch((error: unknown) => {
          signal.throwIfAborted();
          kit.log.warn({ node: uuid }, `Could not read the sensors: ${messageOf(error)}`);
          return undefined;
        });
        unvisited.delete(uuid);
        byNode.set(uuid, { uuid, name, at: Date.now(), sensors: sensors?.filter(wanted) });
      });
      for (const uuid of unvisited) byNode.delete(uuid);
    },
  };
}
