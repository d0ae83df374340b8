/** Moves a node's links, which may be on several switches, so that it is never on its old and its new network at once. */
import { Problem } from '../../model/problem.ts';
import type { Switch } from '../../model/switch.ts';
import type { Link, PortState } from '../../model/vlans.ts';
import { isOn } from '../../model/vlans.ts';
import { allReported } from '../../platform/parallel.ts';
import { SshError } from '../../protocols/ssh/client.ts';
import type { Call, Closable } from '../interfaces.ts';
import { withSwitch } from '../switches/ssh.ts';
import { SwitchPorts } from './switch-ports.ts';

/** A rack's nodes all move at once, and a switch takes few logins. So this process has one session with each. */
class Turns implements Closable {
  readonly #last = new Map<string, Promise<unknown>>();

  take<T>({ name }: Switch, work: () => Promise<T>): Promise<T> {
    const turn = (this.#last.get(name) ?? Promise.resolve()).then(work, work);
    this.#last.set(name, turn);
    return turn;
  }

  async close(): Promise<void> {}
}

/** Each switch gets its chance whatever the others do, and all failures are reported together. */
async function onEachSwitch<L extends Link, T>(
  { kit, signal }: Call,
  links: readonly L[],
  work: (ports: SwitchPorts, own: readonly L[]) => Promise<T>,
): Promise<T[]> {
  const visit = async (target: Switch): Promise<T> => {
    signal?.throwIfAborted();
    const own = links.filter((link) => link.switch.name === target.name);
    try {
      const timeoutMs = 1000 * kit.settings.vlans.timeout;
      return await withSwitch(kit.vault, target, (session) => work(new SwitchPorts(target, session, signal), own), {
        timeoutMs,
      });
    } catch (error) {
      throw error instanceof SshError ? new Problem('upstream', `Switch ${target.name}: ${error.message}`) : error;
    }
  };
  const targets = new Map(links.map((link) => [link.switch.name, link.switch]));
  return allReported([...targets.values()].map((each) => kit.shared(Turns).take(each, () => visit(each))));
}

/** Returns those that are closed now. */
export const closeLinks = async <L extends Link>(
  call: Call,
  links: readonly L[],
  mayStay: (link: L, state: PortState) => boolean,
): Promise<L[]> => (await onEachSwitch(call, links, (ports, own) => ports.close(own, mayStay))).flat();

/** With no VLAN, the link is to be closed. */
export type Placed = Link & { readonly vlan: number | undefined };

/**
 * Nothing is opened until every link that is in the wrong place has been seen closed, and that is saved. It goes by what
 * the switches say and remembers nothing, so it can be cut short anywhere and started again.
 */
export async function moveLinks(call: Call, links: readonly Placed[]): Promise<void> {
  const closed = await closeLinks(call, links, ({ vlan }, state) => isOn(state, vlan));
  const opening = closed.flatMap(({ vlan, ...link }) => (vlan === undefined ? [] : [{ ...link, vlan }]));
  await onEachSwitch(call, opening, (ports, own) => ports.open(own));
}
