/** Nova puts a machine back in the state that it remembers, so it has to hear of changes that it did not ask for. */
import { Cloud } from '../../integrations/openstack/cloud.ts';
import { isSetUp } from '../../integrations/openstack/login.ts';
import { sendPowerUpdate } from '../../integrations/openstack/nova.ts';
import type { PowerState } from '../../model/node.ts';
import { messageOf } from '../../model/problem.ts';
import type { Tx } from '../../store/engine.ts';
import type { Call, Closable, Kit } from '../interfaces.ts';

/** Nothing waits for Nova, but one instance's events keep their order. */
class Outbox implements Closable {
  readonly #kit: Kit;
  readonly #last = new Map<string, Promise<void>>();

  constructor(kit: Kit) {
    this.#kit = kit;
  }

  post(instance: string, state: PowerState): void {
    const nova = this.#kit.shared(Cloud).session('nova');
    const sent = (this.#last.get(instance) ?? Promise.resolve())
      .then(() => sendPowerUpdate(nova, instance, state))
      .catch((error: unknown) => this.#kit.log.warn({ instance }, `Nova was not told "${state}": ${messageOf(error)}`))
      .finally(() => this.#last.get(instance) === sent && this.#last.delete(instance));
    this.#last.set(instance, sent);
  }

  close(): Promise<unknown> {
    return Promise.all(this.#last.values());
  }
}

/** For the unit that records the new state. */
export function tellNova(tx: Tx, { kit, node }: Call, state: PowerState): void {
  const [{ nova }, instance] = [kit.settings, node.instance_uuid];
  if (instance && nova.send_power_notifications && isSetUp(nova))
    tx.afterCommit(() => kit.shared(Outbox).post(instance, state));
}
