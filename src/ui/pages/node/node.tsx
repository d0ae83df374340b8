import { useMemo } from 'preact/hooks';
import type { ApiNode } from '../../../client/api.ts';
import { BMC_ADDRESS_KEYS } from '../../../model/hardware/bmc.ts';
import { labelOf } from '../../../model/node.ts';
import { useCell } from '../../data/cell.ts';
import { fleet, rowOf } from '../../data/fleet.ts';
import { orNone, useLoad, useTicks } from '../../data/load.ts';
import { api, may } from '../../data/session.ts';
import type { View } from '../../parts/basics.tsx';
import { Card, Empty, Facts, nodeHref, Page, Shown, StateBadge, textOf } from '../../parts/basics.tsx';
import { ExplanationView } from '../../parts/explanation.tsx';
import { NodeActions } from '../../parts/node-actions.tsx';
import { SerialConsole } from './console.tsx';
import { Disks } from './disks.tsx';
import { Inventory } from './inventory.tsx';
import { Timeline } from './timeline.tsx';

const TABS = {
  '': ['Timeline', Timeline],
  inventory: ['Inventory', Inventory],
  disks: ['Disks', Disks],
  console: ['Console', SerialConsole],
} as const;

function Summary({ node }: { readonly node: ApiNode }): View {
  const { value: ports = [] } = useLoad(() => api.ports(node.uuid), node);
  const [, address] =
    Object.entries(node.driver_info).find(([key]) => key === 'ovirt_address' || BMC_ADDRESS_KEYS.includes(key)) ?? [];
  const cableOf = ({ switch_info, port_id }: (typeof ports)[0]['local_link_connection']): string =>
    port_id ? ` on ${textOf(switch_info)} ${textOf(port_id)}` : '';
  const facts = {
    Power: node.power_state?.replace('power ', '') ?? 'unknown',
    Driver: `${node.driver}, boots by ${node.boot_interface}`,
    BMC: address && textOf(address),
    Ports:
      ports.length > 0 &&
      ports.map((port) => (
        <div>
          <code>{port.address}</code>
          {cableOf(port.local_link_connection)}
        </div>
      )),
    Image: node.instance_info.image_source && textOf(node.instance_info.image_source),
    Class: node.resource_class,
    Traits: node.traits.join(', '),
    Owner: node.owner,
    Maintenance: node.maintenance && (node.maintenance_reason ?? 'yes'),
    Description: node.description,
    UUID: <code>{node.uuid}</code>,
  };
  return (
    <Card title="Details">
      <Facts of={facts} />
    </Card>
  );
}

function Known({ node, tab }: { readonly node: ApiNode; readonly tab: string }): View {
  const { value: explanation } = useLoad(() => api.explain(node.uuid), node);
  const [, Tab] = Object.entries(TABS).find(([name]) => name === tab)?.[1] ?? TABS[''];
  return (
    <Page title={labelOf(node)} beside={<StateBadge node={node} />} actions={<NodeActions rows={[node]} />}>
      {explanation && <ExplanationView of={explanation} />}
      <div class="columns wide-first">
        <div>
          <nav class="tabs" aria-label="Parts of the node">
            {Object.entries(TABS)
              .filter(([name]) => name !== 'console' || may('console'))
              .map(([name, [title]]) => (
                <a href={nodeHref(node.uuid, name)} aria-current={name === tab ? 'page' : undefined}>
                  {title}
                </a>
              ))}
          </nav>
          <Tab node={node} />
        </div>
        <Summary node={node} />
      </div>
    </Page>
  );
}

export function NodePage({ ident, tab }: { readonly ident: string; readonly tab: string }): View {
  useCell(fleet);
  // A silence grows into being stuck with no event to say so.
  const ticks = useTicks(5000);
  const loaded = useLoad(
    () => orNone(api.node(ident)),
    useMemo(() => ({}), [rowOf(ident), ticks]),
  );
  return (
    <Shown of={loaded}>
      {(node) =>
        node ? (
          <Known node={node} tab={tab} />
        ) : (
          <Page title="No such node">
            <Empty title="It is not in the inventory">
              <a href="#/nodes">See all nodes</a>
            </Empty>
          </Page>
        )
      }
    </Shown>
  );
}
