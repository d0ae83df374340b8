/** The devices that have shown up and fit no plan. */
import { useState } from 'preact/hooks';
import { nativePath } from '../../client/api.ts';
import type { Plan } from '../../model/plan.ts';
import type { ShownSighting } from '../../model/sighting.ts';
import { useAction, useLoad, useTicks } from '../data/load.ts';
import { api, may } from '../data/session.ts';
import type { View } from '../parts/basics.tsx';
import { Badge, Card, count, Empty, Page, Prose, Shown, Table, Trouble, timeOf } from '../parts/basics.tsx';
import type { Question } from '../parts/forms.tsx';
import { Dialog } from '../parts/forms.tsx';
import { PlanView } from '../parts/plan.tsx';

const LISTED = 200;
const TONES = {
  looking: 'working',
  matched: 'active',
  unmatched: 'idle',
  held: 'maintenance',
  'gave up': 'failed',
} as const;

function Replacement({ node, done }: { readonly node: string; done(): void }): View {
  const path = `${nativePath(node)}/replacement`;
  return (
    <Card title="What the node takes over from its new board">
      <Shown of={useLoad(() => api.request<Plan>('POST', `${path}/plan`, {}))}>
        {(plan) => (
          <PlanView plan={plan} approve={(digest) => api.request('POST', `${path}/apply`, { digest }).then(done)} />
        )}
      </Shown>
    </Card>
  );
}

export function Discovery(): View {
  const inbox = useLoad(
    async () => (await api.request<{ devices: ShownSighting[] }>('GET', '/api/discovery')).devices,
    useTicks(3000),
  );
  const action = useAction();
  const [question, ask] = useState<Question>();
  const [replaced, replace] = useState<string>();
  const act = (...request: Parameters<typeof api.request>): void =>
    action.run(() => api.request(...request).then(inbox.again));

  function deedsFor({ mac, kind, status, subject, address }: ShownSighting): View {
    const approval: Question = {
      title: `Let ${mac} replace the switch ${subject}?`,
      verb: 'Approve',
      body: <p>It gets that switch's address, configuration and logins.</p>,
      answer: () => act('POST', `/api/switches/${encodeURIComponent(subject ?? '')}/approve`, { mac }),
    };
    const known = new URLSearchParams(kind === 'bmc' ? { bmc: `https://${address}` } : { mac });
    return (
      <div class="actions">
        {status === 'held' && subject && (
          <button type="button" class="primary" onClick={() => (kind === 'switch' ? ask(approval) : replace(subject))}>
            Review
          </button>
        )}
        {status !== 'held' && kind !== 'switch' && may('add') && (
          <a class="button" href={`#/add?${known}`}>
            Add as a node
          </a>
        )}
        <button type="button" aria-label={`Forget ${mac}`} onClick={() => act('DELETE', `/api/discovery/${mac}`)}>
          Forget
        </button>
      </div>
    );
  }

  const rowOf = (device: ShownSighting): (View | string | false)[] => [
    <>
      <code>{device.mac}</code>
      <div class="quiet">{[device.kind, device.model, device.serial, device.address].filter(Boolean).join(' · ')}</div>
    </>,
    <Badge tone={TONES[device.status]}>{device.status}</Badge>,
    <Prose text={device.reason ?? 'Its cable is being looked for.'} />,
    timeOf(device.asked_at),
    ...(may('discover') ? [deedsFor(device)] : []),
  ];
  return (
    <Page title="Discovery">
      <Trouble>{action.error}</Trouble>
      {replaced && <Replacement key={replaced} node={replaced} done={() => replace(undefined)} />}
      <Shown of={inbox}>
        {(devices) =>
          devices.length === 0 ? (
            <Empty title="The inbox is empty">
              A switch, server or BMC that shows up and fits no plan is listed here, with the reason.
            </Empty>
          ) : (
            <Card
              title={
                devices.length > LISTED
                  ? `The latest ${LISTED} of ${count(devices.length)} devices`
                  : 'Devices that fit no plan'
              }
            >
              <Table
                head={['Device', 'Status', 'Why', 'Last asked', ...(may('discover') ? ['Action'] : [])]}
                rows={devices
                  .toSorted((a, b) => b.asked_at.localeCompare(a.asked_at))
                  .slice(0, LISTED)
                  .map(rowOf)}
              />
            </Card>
          )
        }
      </Shown>
      {question && <Dialog question={question} close={() => ask(undefined)} />}
    </Page>
  );
}
