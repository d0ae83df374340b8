import { move } from '../../client/journeys.ts';
import type { Plan } from '../../model/plan.ts';
import { invalid, messageOf } from '../../model/problem.ts';
import { useAction } from '../data/load.ts';
import { api } from '../data/session.ts';
import type { View } from '../parts/basics.tsx';
import { Card, nodeHref, Page, Trouble } from '../parts/basics.tsx';
import type { Fields } from '../parts/forms.tsx';
import { Field, Form } from '../parts/forms.tsx';

/** As a site of one node, which refuses a MAC or a BMC that another node has. */
async function add(field: Fields): Promise<void> {
  const [name, fingerprint] = [field('name').trim(), field('fingerprint').trim()];
  const entry = {
    name,
    bmc_address: field('address').trim(),
    bmc_username: field('username').trim(),
    bmc_password: field('password'),
    ports: field('macs')
      .split(/[\s,]+/)
      .filter(Boolean),
    ...(fingerprint && { driver_info: { redfish_fingerprint: fingerprint } }),
  };
  const site = { nodes: [entry] };
  const { changes, problems, digest } = await api
    .request<Plan>('POST', '/api/site/plan', { site })
    .catch(({ message }: Error) => {
      throw invalid(message.replaceAll('body.site.nodes.0.', 'The ').replaceAll(/ports\.\d+\.address/g, 'MAC'));
    });
  if (problems.length > 0) throw invalid(problems.map(({ message }) => message).join(' '));
  if (!changes.some(({ kind, action }) => kind === 'node' && action === 'create'))
    throw invalid(`There is a node ${name} already.`);
  await api.request('POST', '/api/site/apply', { site, digest });
  const node = await api.node(name);
  // If the BMC does not let us in, the form stays as it is for another try.
  await move(api, node, 'manage', () => {}).catch(async (error: unknown) => {
    await api.deleteNode(node.uuid);
    throw invalid(`${messageOf(error)} The node was not added.`);
  });
  location.hash = nodeHref(node.uuid);
}

export function AddNode({ query }: { readonly query: URLSearchParams }): View {
  const action = useAction();
  return (
    <Page title="Add a node">
      <div class="narrow">
        <Card title="The machine and its BMC">
          <p class="quiet">Rackwake logs in to the BMC to check it. The power and the disks are not touched.</p>
          <Form onSubmit={(field) => action.run(() => add(field))}>
            <Field label="Name" name="name" value={query.get('name') ?? ''} required />
            <Field
              label="BMC address"
              name="address"
              value={query.get('bmc') ?? ''}
              hint="https://HOST for Redfish, or HOST[:PORT] for IPMI."
              required
            />
            <div class="columns">
              <Field label="BMC user name" name="username" required />
              <Field label="BMC password" name="password" autocomplete="new-password" required />
            </div>
            <Field
              label="MAC addresses"
              name="macs"
              value={query.get('mac') ?? ''}
              hint="Optional. Without one, the machine is recognised by its system UUID."
            />
            <Field
              label="Certificate fingerprint"
              name="fingerprint"
              hint="Optional. The SHA-256 of a Redfish certificate that no known CA has signed."
            />
            <Trouble>{action.error}</Trouble>
            <button type="submit" class="primary" disabled={action.busy}>
              {action.busy ? 'Asking the BMC…' : 'Add'}
            </button>
          </Form>
        </Card>
      </div>
    </Page>
  );
}
