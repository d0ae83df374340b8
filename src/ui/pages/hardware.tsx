/** Drift from the declared profiles, the plan that would end it, and the rollouts that carry plans out. */

import { useState } from 'preact/hooks';
import { nativePath } from '../../client/api.ts';
import type { Drift } from '../../model/hardware/check.ts';
import type { ShownRollout } from '../../model/hardware/rollout.ts';
import type { Plan } from '../../model/plan.ts';
import { mapBounded } from '../../platform/parallel.ts';
import { useAction, useLoad, useTicks } from '../data/load.ts';
import { api, may } from '../data/session.ts';
import type { View } from '../parts/basics.tsx';
import { Badge, Card, count, Empty, fewOf, Page, Shown, Table, Trouble, textOf } from '../parts/basics.tsx';
import { Field, Form } from '../parts/forms.tsx';
import { Failures, Findings, PlanView } from '../parts/plan.tsx';

const ROLLOUTS = '/api/hardware/rollouts';
const CHECKS_AT_ONCE = 4;
const TONES = { running: 'working', paused: 'maintenance', cancelled: 'idle', finished: 'active' } as const;

/** A plan goes by each machine's latest check, so those are made first. */
async function planFor(select: string): Promise<Plan> {
  const query = new URLSearchParams({ select });
  const { nodes } = await api.request<{ nodes: { uuid: string; ready: boolean }[] }>(
    'GET',
    `/api/hardware/nodes?${query}`,
  );
  const ready = nodes.filter((node) => node.ready);
  await mapBounded(ready, CHECKS_AT_ONCE, ({ uuid }) =>
    api.request('GET', `${nativePath(uuid)}/hardware/check?files=true`),
  );
  return api.request('GET', `/api/hardware/plan?${query}`);
}

function DriftView({ drift: { nodes, differences, unknown } }: { readonly drift: Drift }): View {
  if (nodes.in_step + nodes.drifted + nodes.unknown === 0)
    return (
      <Empty title="Nothing is declared yet">
        Import profiles with <code>rackwake hardware import</code>, and attach them to nodes.
      </Empty>
    );
  return (
    <>
      <div class="tiles">
        <div class="tile active">
          <strong>{count(nodes.in_step)}</strong> In step
        </div>
        <div class="tile maintenance">
          <strong>{count(nodes.drifted)}</strong> Drifted
        </div>
        <div class="tile idle">
          <strong>{count(nodes.unknown)}</strong> Not known
        </div>
      </div>
      {differences.length + unknown.length > 0 && (
        <Card title="Drift">
          {differences.length > 0 && (
            <Table
              head={['What', 'Is', 'Should be', 'Nodes']}
              rows={differences.map(({ kind, name, have, want, nodes: names }) => [
                `${kind} ${name}`,
                <del>{textOf(have)}</del>,
                <ins>{textOf(want)}</ins>,
                fewOf(names),
              ])}
            />
          )}
          <Findings
            of={unknown.map(({ node, reason }) => ({ subject: node, kind: 'not known', message: reason }))}
            tone="maintenance"
          />
        </Card>
      )}
    </>
  );
}

function Rollout({ rollout, changed }: { readonly rollout: ShownRollout; changed(): void }): View {
  const { uuid, pipeline, state, reason, created_at, nodes, outcome } = rollout;
  const action = useAction();
  const steer = (verb: string, to: ShownRollout['state']): View => (
    <button
      type="button"
      disabled={action.busy}
      onClick={() => action.run(() => api.request('PUT', `${ROLLOUTS}/${uuid}/state`, { state: to }).then(changed))}
    >
      {verb}
    </button>
  );
  const parts = [
    ['done', 'active'],
    ['failed', 'failed'],
    ['running', 'working'],
    ['waiting', 'idle'],
  ] as const;
  const present = parts.filter(([part]) => nodes[part].length > 0);
  return (
    <li>
      <div class="toolbar">
        <strong>{pipeline}</strong> <Badge tone={TONES[state]}>{state}</Badge>
        <span class="quiet">
          {new Date(created_at).toLocaleString('en-GB')} ·{' '}
          {present.map(([part]) => `${nodes[part].length} ${part}`).join(', ')}
          {reason && ` · ${reason}`}
        </span>
        {may('converge') && (state === 'running' || state === 'paused') && (
          <div class="actions">
            {state === 'running' ? steer('Pause', 'paused') : steer('Resume', 'running')}
            {steer('Cancel', 'cancelled')}
          </div>
        )}
      </div>
      <div class="bar" aria-hidden="true">
        {present.map(([part, tone]) => (
          <span class={tone} style={{ flexGrow: nodes[part].length }} />
        ))}
      </div>
      <Trouble>{action.error}</Trouble>
      <Failures of={outcome} />
    </li>
  );
}

export function Hardware(): View {
  const rollouts = useLoad(
    async () => (await api.request<{ rollouts: ShownRollout[] }>('GET', ROLLOUTS)).rollouts,
    useTicks(2000),
  );
  const [planned, setPlanned] = useState<{ select: string; plan: Plan }>();
  const drift = useLoad(
    () => api.request<Drift>('GET', '/api/hardware/drift'),
    `${planned?.plan.digest} ${JSON.stringify(rollouts.value?.[0]?.nodes)}`,
  );
  const action = useAction();
  async function approve(digest: string): Promise<void> {
    await api.request('POST', ROLLOUTS, { select: planned?.select.split(/\s+/), digest });
    setPlanned(undefined);
    rollouts.again();
  }
  return (
    <Page title="Hardware">
      <Shown of={drift}>{(value) => <DriftView drift={value} />}</Shown>
      <Card title="Plan">
        <Form
          onSubmit={(field) =>
            action.run(async () =>
              setPlanned({ select: field('select').trim(), plan: await planFor(field('select').trim()) }),
            )
          }
        >
          <div class="toolbar">
            <Field
              label="Nodes"
              name="select"
              value="all"
              hint="Names, ranges, or terms such as vendor=dell. Deployed machines are not rebooted."
              required
            />
            <button type="submit" disabled={action.busy}>
              {action.busy ? 'Asking the BMCs…' : 'Check and plan'}
            </button>
          </div>
        </Form>
        <Trouble>{action.error}</Trouble>
        {planned && (
          <PlanView key={planned.plan.digest} plan={planned.plan} approve={may('converge') ? approve : undefined} />
        )}
      </Card>
      <Card title="Rollouts">
        <Shown of={rollouts}>
          {(all) =>
            all.length === 0 ? (
              <Empty title="None yet">An approved plan rolls out here, one canary first.</Empty>
            ) : (
              <ul class="attention">
                {all.slice(0, 10).map((each) => (
                  <Rollout key={each.uuid} rollout={each} changed={rollouts.again} />
                ))}
              </ul>
            )
          }
        </Shown>
      </Card>
    </Page>
  );
}
