/** The `vlan` network interface: Rackwake itself moves the node's switch ports between VLANs. */

import { plan } from '../../conductor/step.ts';
import { invalid, problemsOf } from '../../model/problem.ts';
import { STATES } from '../../model/states.ts';
import type { NoArgs, Outcome } from '../../model/step.ts';
import { DONE } from '../../model/step.ts';
import type { Link } from '../../model/vlans.ts';
import { isServiceVlan, labelOfLink, serviceVlan, tenantVlan } from '../../model/vlans.ts';
import type { Family } from '../family.ts';
import type { Call, DriverStep, NetworkInterface } from '../interfaces.ts';
import { assertOwnLinks, readLinks } from './links.ts';
import type { Placed } from './move.ts';
import { closeLinks, moveLinks } from './move.ts';
import { switchingProblems } from './switching.ts';

/** `service` is the VLAN of whatever work the node is in. */
type Side = 'service' | 'tenant' | 'nowhere';

function place({ kit, node }: Call, links: readonly Link[], side: Side): Placed[] {
  const { vlans } = kit.settings;
  const vlanOf = ({ boots, vif }: Link): number | undefined => {
    if (side === 'service' && boots) return serviceVlan(vlans, STATES[node.provision_state].activity ?? 'deploy');
    return side === 'tenant' && vif ? tenantVlan(vlans, vif) : undefined;
  };
  return links.map((link) => ({ ...link, vlan: vlanOf(link) }));
}

async function ownLinks({ kit, node }: Call): Promise<Link[]> {
  const links = await readLinks(kit.store.read, node);
  await assertOwnLinks(kit.store.read, node, links);
  return links;
}

const move: DriverStep<{ to: Side }> = {
  name: 'vlan.move',
  onCrash: 'look',
  async run({ node, args, signal, note }, kit): Promise<Outcome<never>> {
    const call = { kit, node, signal };
    const links = place(call, await ownLinks(call), args.to);
    await moveLinks(call, links);
    const message = links
      .map((link) => `${labelOfLink(link)} is ${link.vlan ? `on VLAN ${link.vlan}` : 'closed'}`)
      .join(', ');
    const isCutOff = args.to === 'tenant' && links.every(({ vlan }) => vlan === undefined);
    note(
      isCutOff
        ? { kind: 'network', severity: 'warning', message: `${message}, since no VIF is attached` }
        : { kind: 'network', message },
    );
    return DONE;
  },
};

/** The tenant's system may still be on the disk, and may be powered on. One that was never moved keeps its network. */
const withdraw: DriverStep<NoArgs> = {
  name: 'vlan.withdraw',
  onCrash: 'look',
  async run({ node, signal, note }, kit): Promise<Outcome<never>> {
    const call = { kit, node, signal };
    const closed = await closeLinks(
      call,
      await ownLinks(call),
      (_, { untagged }) => !isServiceVlan(kit.settings.vlans, untagged),
    );
    if (closed.length > 0)
      note({ kind: 'network', message: closed.map((link) => `${labelOfLink(link)} is closed`).join(', ') });
    return DONE;
  },
};

const vlan: NetworkInterface = {
  toService: [plan(move, { to: 'service' }, { title: "Join Rackwake's VLAN" })],
  toTenant: [plan(move, { to: 'tenant' }, { title: "Join the tenant's VLANs" })],
  leave: [plan(move, { to: 'nowhere' }, { title: 'Close the switch ports' })],
  afterFailure: [plan(withdraw, {}, { title: "Leave Rackwake's VLAN" })],

  validate: (call) => [...problemsOf(() => serviceVlan(call.kit.settings.vlans, 'deploy')), ...switchingProblems(call)],

  async check(call, db, action): Promise<void> {
    const links = await readLinks(db, call.node);
    if (!links.some(({ boots }) => boots)) throw invalid('It has no port with pxe_enabled that leads to a switch.');
    if (action === 'rescue') serviceVlan(call.kit.settings.vlans, 'rescue');
    // A VIF that is no longer allowed must not keep an instance from being ended.
    if (action !== 'delete') place(call, links, 'tenant');
  },
};

export const VLANS: Family = {
  anyHardware: { network: ['vlan'] },
  implementations: { network: { vlan } },
  steps: [move, withdraw],
};
