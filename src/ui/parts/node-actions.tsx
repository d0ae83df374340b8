/** What can be done to one node or to many. Whatever cuts power or wipes a disk is asked first. */
import { useState } from 'preact/hooks';
import type { ApiNode } from '../../client/api.ts';
import { assertSameUse, changePower, deployNode, move, retryNode, undeployNode } from '../../client/journeys.ts';
import type { PowerTarget } from '../../model/node.ts';
import { labelOf } from '../../model/node.ts';
import { accepts, hasRun, STATES } from '../../model/states.ts';
import type { Row } from '../data/fleet.ts';
import type { Right } from '../data/session.ts';
import { api, may } from '../data/session.ts';
import { startWork } from '../data/work.ts';
import type { View } from './basics.tsx';
import { fewOf } from './basics.tsx';
import type { Fields, Question } from './forms.tsx';
import { Dialog, Field } from './forms.tsx';

interface Deed {
  readonly verb: string;
  readonly right: Right;
  suits(row: Row): boolean;
  /** What to say before it is done, with any fields. */
  readonly warning?: () => View;
  readonly destroys?: boolean;
  perform(node: ApiNode, field: Fields): Promise<unknown>;
}

const unwatched = (): void => {};
const isAtRest = ({ provision_state }: Row): boolean => !hasRun(provision_state);

const power = (verb: string, target: PowerTarget, unless: Row['power_state']): Deed => ({
  verb,
  right: 'power',
  suits: (row) => isAtRest(row) && row.provision_state !== 'enroll' && row.power_state !== unless,
  ...(target !== 'power on' && { destroys: true, warning: () => <p>The power is cut at once, with no shutdown.</p> }),
  perform: (node) => changePower(api, node, target, unwatched),
});

const maintenance = (uuid: string): string => `/v1/nodes/${uuid}/maintenance`;

function deploy(node: ApiNode, field: Fields): Promise<unknown> {
  const key = field('key').trim();
  const configdrive = key ? { meta_data: { hostname: labelOf(node), public_keys: { operator: key } } } : undefined;
  return deployNode(
    api,
    node,
    { url: field('url').trim(), checksum: field('checksum').trim(), configdrive },
    unwatched,
  );
}

const DEEDS: readonly Deed[] = [
  {
    verb: 'Retry',
    right: 'provision',
    suits: ({ provision_state: state, last_error }) =>
      STATES[state].phase === 'failed' || state === 'error' || (state === 'enroll' && last_error !== null),
    destroys: true,
    warning: () => <p>The work goes on at the step that failed. If it is a deploy or a cleaning, it wipes disks.</p>,
    perform: (node) => retryNode(api, node, false, unwatched),
  },
  {
    verb: 'Deploy',
    right: 'provision',
    suits: ({ provision_state }) => ['enroll', 'manageable', 'available', 'deploy failed'].includes(provision_state),
    destroys: true,
    warning: () => (
      <>
        <p>The disks are wiped, and the image is written. Keep this tab open until that has begun.</p>
        <Field label="Image URL" name="url" hint="Raw or qcow2, compressed or not." required />
        <Field
          label="Checksum"
          name="checksum"
          hint="Its SHA-256 or SHA-512, or the URL of a checksum file."
          required
        />
        <Field label="SSH public key" name="key" hint="Optional. cloud-init gets it on a config drive." />
      </>
    ),
    perform: deploy,
  },
  {
    verb: 'Undeploy',
    right: 'provision',
    suits: (row) => isAtRest(row) && accepts(row.provision_state, 'delete'),
    destroys: true,
    warning: () => <p>The power is cut and the disks are wiped. This cannot be undone.</p>,
    perform: (node) => undeployNode(api, node, unwatched),
  },
  {
    verb: 'Abort',
    right: 'provision',
    suits: (row) => !isAtRest(row) && accepts(row.provision_state, 'abort'),
    destroys: true,
    warning: () => <p>The work stops and counts as failed. It can be retried.</p>,
    perform: ({ uuid }) => api.provision(uuid, 'abort'),
  },
  {
    verb: 'Inspect',
    right: 'provision',
    suits: ({ provision_state }) => provision_state === 'manageable',
    warning: () => <p>The machine may be restarted into the agent. Its disks are not touched.</p>,
    perform: (node) => move(api, node, 'inspect', unwatched),
  },
  power('Power on', 'power on', 'power on'),
  power('Power off', 'power off', 'power off'),
  power('Reboot', 'rebooting', 'power off'),
  {
    verb: 'Put in maintenance',
    right: 'maintain',
    suits: (row) => !row.maintenance,
    warning: () => <Field label="Reason" name="reason" />,
    perform: ({ uuid }, field) => api.request('PUT', maintenance(uuid), { reason: field('reason') || null }),
  },
  {
    verb: 'End maintenance',
    right: 'maintain',
    suits: (row) => row.maintenance,
    perform: ({ uuid }) => api.request('DELETE', maintenance(uuid)),
  },
];

export function NodeActions({ rows }: { readonly rows: readonly Row[] }): View {
  const [question, ask] = useState<Question>();
  function begin({ verb, suits, warning: Warning, destroys, perform }: Deed): void {
    const suited = rows.filter(suits);
    const answer = (field: Fields): void =>
      startWork(verb, suited, async (seen) => {
        const node = await api.node(seen.uuid);
        if (destroys) assertSameUse(seen, node);
        return perform(node, field);
      });
    const others = rows.length - suited.length;
    const body = Warning && (
      <>
        <p class="subjects">
          {fewOf(suited.map(labelOf))}
          {others > 0 &&
            `. The other ${others === 1 ? 'one is' : `${others} are`} in no state for this, and left alone.`}
        </p>
        <Warning />
      </>
    );
    if (body)
      ask({
        title: `${verb} ${suited.length === 1 ? 'this node' : `${suited.length} nodes`}?`,
        verb,
        destroys,
        body,
        answer,
      });
    else answer(() => '');
  }
  return (
    <>
      {DEEDS.filter(({ right, suits }) => may(right) && rows.some(suits)).map((deed, at) => (
        <button
          key={deed.verb}
          type="button"
          class={at === 0 && ['Retry', 'Deploy'].includes(deed.verb) ? 'primary' : ''}
          onClick={() => begin(deed)}
        >
          {deed.verb}
        </button>
      ))}
      {question && <Dialog question={question} close={() => ask(undefined)} />}
    </>
  );
}
