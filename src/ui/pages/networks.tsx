import { useState } from 'preact/hooks';
import { formatCidr, inCidr, parseIp, sizeOf } from '../../model/ip.ts';
import type { ServerReport } from '../../model/networks/report.ts';
import type { Topology } from '../../model/networks/topology.ts';
import { segmentsOf } from '../../model/networks/topology.ts';
import type { Outcome, Plan } from '../../model/plan.ts';
import { counted } from '../../model/spelling.ts';
import { useAction, useLoad } from '../data/load.ts';
import { api, may } from '../data/session.ts';
import type { View } from '../parts/basics.tsx';
import { Card, count, Empty, Page, Shown, Table, Trouble, timeOf } from '../parts/basics.tsx';
import { Failures, Findings, PlanView } from '../parts/plan.tsx';

const LISTED = 100;
const TASK = { kind: 'vnics' };

type Assigned = {
  readonly address: string;
  readonly kind: string;
  readonly mac: string | null;
  readonly expires_at: string | null;
};

function Use({ used, size }: { readonly used: number; readonly size: number | undefined }): View {
  if (size === undefined) return <>{count(used)}, given out elsewhere</>;
  return (
    <div class="use">
      <div class="bar" aria-hidden="true">
        <span
          class={used > 0.9 * size ? 'failed' : 'available'}
          style={{ width: `${(100 * used) / size}%`, minWidth: used > 0 ? 3 : 0 }}
        />
      </div>
      {count(used)} of {size > 1e9 ? 'over a billion' : count(size)}
    </div>
  );
}

function Segments({
  topology,
  servers,
}: {
  readonly topology: Topology;
  readonly servers: readonly ServerReport[];
}): View {
  const taken = servers.flatMap(({ vnics }) =>
    vnics.flatMap(({ network, addresses }) =>
      addresses.map((text) => ({ network, address: parseIp(text.replace(/\/.*/, '')) ?? 0 })),
    ),
  );
  const rows = segmentsOf(topology).flatMap(({ network, zone, vlan, pools }) =>
    pools.map(({ cidr, range }) => [
      <strong>{network}</strong>,
      zone,
      vlan || 'untagged',
      <code>{formatCidr(cidr)}</code>,
      <Use
        used={taken.filter((each) => each.network === network && inCidr(cidr, each.address)).length}
        size={range && sizeOf(range)}
      />,
    ]),
  );
  return <Table head={['Network', 'Zone', 'VLAN', 'Subnet', 'Addresses in use']} rows={rows} />;
}

function Servers({ servers, changed }: { readonly servers: readonly ServerReport[]; changed(): void }): View {
  const action = useAction();
  const [plan, setPlan] = useState<Plan>();
  const [outcome, setOutcome] = useState<Outcome>();
  async function approve(digest: string): Promise<void> {
    setOutcome(await api.request('POST', '/api/networking/apply', { task: TASK, digest }));
    setPlan(undefined);
    changed();
  }
  const planning = (
    <button
      type="button"
      disabled={action.busy}
      onClick={() => action.run(async () => setPlan(await api.request('POST', '/api/networking/plan', { task: TASK })))}
    >
      Plan the VNICs
    </button>
  );
  const rows = servers
    .slice(0, LISTED)
    .map(({ name, zone, roles, vnics }) => [
      name,
      zone ?? '–',
      roles.join(', '),
      <code>{vnics.flatMap(({ addresses }) => addresses).join(', ') || '–'}</code>,
    ]);
  return (
    <Card
      title={
        servers.length > LISTED ? `The first ${LISTED} of ${count(servers.length)} servers` : 'Servers with a role'
      }
      actions={may('network') && planning}
    >
      <Trouble>{action.error}</Trouble>
      {plan && <PlanView key={plan.digest} plan={plan} approve={approve} />}
      {outcome && (
        <>
          <p role="status">Made {counted(outcome.applied, 'change')}.</p>
          <Failures of={outcome} />
        </>
      )}
      <Findings
        of={servers.flatMap(({ name, mismatches }) => mismatches.map((each) => ({ ...each, subject: name })))}
        tone="maintenance"
      />
      {rows.length > 0 ? (
        <Table head={['Server', 'Zone', 'Roles', 'Addresses']} rows={rows} />
      ) : (
        <Empty title="No server has a role">
          Give one with <code>rackwake networking role</code>.
        </Empty>
      )}
    </Card>
  );
}

export function Networks(): View {
  const described = useLoad(async () => ({
    topology: await api.request<Topology>('GET', '/api/networking'),
    ...(await api.request<{ servers: ServerReport[] }>('GET', '/api/networking/servers')),
  }));
  const leases = useLoad(async () =>
    (await api.request<{ addresses: Assigned[] }>('GET', `/api/addresses?limit=1000`)).addresses.filter(
      ({ kind }) => kind !== 'vnic',
    ),
  );
  return (
    <Page title="Networks">
      <Shown of={described}>
        {({ topology, servers }) =>
          topology.zones.length === 0 ? (
            <Empty title="No networks are described yet">
              Describe them with <code>rackwake networking set</code> or <code>rackwake apply</code>.
            </Empty>
          ) : (
            <>
              <Card title="Subnets">
                <Segments topology={topology} servers={servers} />
              </Card>
              <Servers servers={servers} changed={described.again} />
            </>
          )
        }
      </Shown>
      <Card title="DHCP">
        <Shown of={leases}>
          {(all) =>
            all.length === 0 ? (
              <Empty title="No leases">Addresses that DHCP has given out or holds in reserve are listed here.</Empty>
            ) : (
              <>
                <Table
                  head={['Address', 'Kind', 'MAC', 'Until']}
                  rows={all
                    .slice(0, LISTED)
                    .map(({ address, kind, mac, expires_at }) => [
                      <code>{address}</code>,
                      kind,
                      <code>{mac}</code>,
                      expires_at ? timeOf(expires_at) : '–',
                    ])}
                />
                {all.length > LISTED && (
                  <p class="quiet">
                    These are the first {LISTED}. <code>GET /api/addresses</code> has all.
                  </p>
                )}
              </>
            )
          }
        </Shown>
      </Card>
    </Page>
  );
}
