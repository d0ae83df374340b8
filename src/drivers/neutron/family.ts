/** The `neutron` network interface, and `flat` where there is a Neutron. */

import { plan } from '../../conductor/step.ts';
import type { NeutronPort } from '../../model/neutron.ts';
import { describePorts, linkedPorts, vifsIn } from '../../model/neutron.ts';
import { invalid, problemsOf, upstream } from '../../model/problem.ts';
import type { NoArgs, Outcome, PlannedStep } from '../../model/step.ts';
import { DONE } from '../../model/step.ts';
import { carriersOf } from '../../store/inventory.ts';
import type { Family } from '../family.ts';
import type { Call, DriverStep, NetworkInterface } from '../interfaces.ts';
import { switchingProblems } from '../network/switching.ts';
import { movePorts, neutronFor, release, removeServicePorts } from './move.ts';
import type { Settling } from './settle.ts';
import { settle, settlingOf } from './settle.ts';
import { NEUTRON_VIFS } from './vifs.ts';
import type { Side } from './wanted.ts';
import { isFlat, isLinked, NETWORK_KEYS, serviceNetwork, wantedOn } from './wanted.ts';

/** Returns the ports that are bound afterwards. */
async function moveTo(to: Side, call: Call): Promise<NeutronPort[]> {
  const { kit, node } = call;
  const [neutron, carriers] = [neutronFor(call), await carriersOf(kit.store.read, node)];
  const bound = await movePorts(call, carriers, await wantedOn(to, call, carriers, neutron));
  // The next instance's ports need the machine's MACs.
  if (to === 'nowhere') for (const id of vifsIn(carriers).keys()) await release(neutron, node, id);
  return bound;
}

const move: DriverStep<{ to: Side }, Settling> = {
  name: 'neutron.move',
  onCrash: 'look',
  async run({ node, args: { to }, memory, signal, note }, kit): Promise<Outcome<Settling>> {
    const call = { kit, node, signal };
    const complain = (message: string): void => {
      if (!isFlat(node) && kit.settings.neutron.fail_on_port_binding_failure) throw upstream(message);
      note({ kind: 'network', severity: 'warning', message });
    };

    const bound = memory ? [] : await moveTo(to, call);
    const failed = bound.filter((port) => port.failed);
    if (failed.length > 0) {
      complain(
        `Neutron could not bind ${describePorts(failed)}. Check its log, its mechanism drivers, and that ironic-neutron-agent reports this node.`,
      );
    } else if (bound.length > 0) note({ kind: 'network', message: `Neutron has bound ${describePorts(bound)}` });
    else if (to === 'tenant' && !memory)
      note({ kind: 'network', severity: 'warning', message: 'No port is bound in Neutron, since no VIF is attached' });

    const settled = await settle(call, memory ?? settlingOf(call, bound));
    if ('later' in settled) {
      const { later, pollMs } = settled;
      return { kind: 'wait', reason: 'Neutron to set up its ports', alive: true, pollMs, memory: later };
    }
    if (settled.trouble) complain(settled.trouble);
    return DONE;
  },
};

const withdraw: DriverStep<NoArgs> = {
  name: 'neutron.withdraw',
  onCrash: 'look',
  async run({ node, signal, note }, kit): Promise<Outcome<never>> {
    const removed = await removeServicePorts({ kit, node, signal });
    if (removed.length > 0) note({ kind: 'network', message: `Deleted Neutron's ${describePorts(removed)}` });
    return DONE;
  },
};

export const WITHDRAW: PlannedStep = plan(withdraw, {}, { title: 'Delete our ports in Neutron' });

export const FLAT_WITH_NEUTRON: NetworkInterface = {
  toService: [plan(move, { to: 'service' }, { title: "Join the work's network in Neutron" })],
  toTenant: [plan(move, { to: 'tenant' }, { title: "Join the tenant's networks in Neutron" })],
  leave: [plan(move, { to: 'nowhere' }, { title: "Leave Neutron's networks" })],
  afterFailure: [WITHDRAW],
  afterService: [WITHDRAW],
  vifs: NEUTRON_VIFS,
  validate: (call) => (['clean', 'inspect'] as const).flatMap((work) => problemsOf(() => serviceNetwork(call, work))),
};

const neutron: NetworkInterface = {
  ...FLAT_WITH_NEUTRON,
  properties: Object.fromEntries(
    Object.values(NETWORK_KEYS).map((key) => [key, `A name or UUID, in place of [neutron] ${key}. Optional.`]),
  ),
  validate: (call) => [...problemsOf(() => serviceNetwork(call, 'deploy')), ...switchingProblems(call)],

  async check(call, db, action): Promise<void> {
    // A slip in the inventory must not keep an instance from being ended.
    if (action === 'delete') return;
    const { node } = call;
    const carriers = await carriersOf(db, node);
    const tenants = [...vifsIn(carriers).values()].flatMap((carrier) => linkedPorts(carrier, carriers));
    const smart = carriers.ports.find((port) => port.is_smartnic && (port.pxe_enabled || tenants.includes(port)));
    if (smart) throw invalid(`Its port ${smart.address} is a smart NIC, which this release cannot bind.`);
    if (!carriers.ports.some((port) => port.pxe_enabled && isLinked(node, port)))
      throw invalid('It has no port with pxe_enabled and a local_link_connection.');
    const loose = tenants.find((port) => !isLinked(node, port));
    if (loose) throw invalid(`Its port ${loose.address} needs a local_link_connection to carry a VIF.`);
    if (action === 'rescue') serviceNetwork(call, 'rescue');
  },
};

export const NEUTRON: Family = {
  anyHardware: { network: ['neutron'] },
  implementations: { network: { neutron } },
  steps: [move, withdraw],
};
