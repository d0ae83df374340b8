import type { RedfishTarget } from '../../protocols/redfish/client.ts';
import { RedfishClient } from '../../protocols/redfish/client.ts';

/** One client, and so one session, for each BMC and login, however many nodes are behind it. */
export class RedfishPool {
  readonly #clients = new Map<string, { readonly client: RedfishClient; readonly nodes: Set<string> }>();
  readonly #keyOfNode = new Map<string, string>();

  clientFor(nodeUuid: string, target: RedfishTarget): RedfishClient {
    const key = JSON.stringify(target);
    const before = this.#keyOfNode.get(nodeUuid);
    if (before !== undefined && before !== key) this.#leave(nodeUuid, before);
    const entry = this.#clients.get(key) ?? { client: new RedfishClient(target), nodes: new Set() };
    this.#clients.set(key, entry);
    this.#keyOfNode.set(nodeUuid, key);
    entry.nodes.add(nodeUuid);
    return entry.client;
  }

  #leave(nodeUuid: string, key: string): void {
    const entry = this.#clients.get(key);
    if (!entry?.nodes.delete(nodeUuid) || entry.nodes.size > 0) return;
    this.#clients.delete(key);
    void entry.client.close();
  }

  async close(): Promise<void> {
    await Promise.all([...this.#clients.values()].map(({ client }) => client.close()));
  }
}
