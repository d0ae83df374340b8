import * as z from 'zod';
import type { JsonObject } from '../../model/json.ts';
import { printable } from '../../model/json.ts';
import type { NeutronPort } from '../../model/neutron.ts';
import { jsonObject } from '../../model/parse.ts';
import { invalid } from '../../model/problem.ts';
import { parseUuid, uuidText } from '../../model/uuid.ts';
import { bodyOf, refusalIn } from './exchange.ts';
import type { Session } from './session.ts';

const words = z
  .string()
  .nullish()
  .transform((text) => text ?? '');
const links = z
  .array(z.object({ rel: z.string() }))
  .default([])
  .transform((all) => all.some(({ rel }) => rel === 'next'));

const port = z
  .object({
    id: uuidText,
    name: words,
    description: words,
    network_id: z.string(),
    project_id: words,
    mac_address: z.string(),
    device_id: words,
    device_owner: words,
    status: words,
    admin_state_up: z.boolean().default(true),
    // Neutron leaves it out for a login that may not see it, and every port would then pass for unbound.
    'binding:host_id': z.string('is hidden from our login, which needs the admin role').nullable(),
    'binding:profile': jsonObject.nullish(),
    'binding:vif_type': words,
    extra_dhcp_opts: z
      .array(z.object({ opt_name: z.string(), opt_value: z.string(), ip_version: z.number() }))
      .default([]),
  })
  .transform(
    ({
      'binding:host_id': host,
      'binding:profile': profile,
      'binding:vif_type': type,
      extra_dhcp_opts,
      ...rest
    }): NeutronPort => ({
      ...rest,
      host: host ?? '',
      profile: profile ?? {},
      failed: type === 'binding_failed',
      options: extra_dhcp_opts,
    }),
  );
const onePort = z.object({ port });
const portPage = z
  .object({ ports: z.array(port), ports_links: links })
  .transform(({ ports, ports_links }) => ({ items: ports, more: ports_links }));

const segment = z.object({ 'provider:physical_network': words });
const network = segment.extend({
  id: z.string(),
  name: words,
  project_id: words,
  shared: z.boolean().default(false),
  segments: z.array(segment).nullish(),
});
const networkPage = z
  .object({ networks: z.array(network), networks_links: links })
  .transform(({ networks, networks_links }) => ({ items: networks, more: networks_links }));

export interface Network {
  readonly id: string;
  /** Empty for an overlay, which any cable can carry. */
  readonly physical: readonly string[];
  /** The project that it belongs to, unless all may use it. */
  readonly project: string | null;
}

export class Neutron {
  readonly #session: Session;
  readonly #signal: AbortSignal | undefined;

  constructor(session: Session, signal?: AbortSignal) {
    this.#session = session;
    this.#signal = signal;
  }

  /** That of our own login. */
  projectId(): Promise<string | undefined> {
    return this.#session.projectId();
  }

  async network(reference: string): Promise<Network> {
    const id = parseUuid(reference);
    const query = new URLSearchParams(id ? { id } : { name: reference });
    const listed = await this.#session.list('/networks', query, networkPage, this.#signal);
    const [found, other] = listed.filter((each) => (id ? each.id === id : each.name === reference));
    const shown = `"${printable(reference, 255)}"`;
    if (!found) throw invalid(`Neutron has no network ${shown}.`);
    if (other) throw invalid(`Neutron has several networks named ${shown}. Give the UUID of one.`);
    const physical = (found.segments ?? [found]).map((each) => each['provider:physical_network']);
    return { id: found.id, physical: physical.filter(Boolean), project: found.shared ? null : found.project_id };
  }

  async port(id: string): Promise<NeutronPort | undefined> {
    if (parseUuid(id) !== id) return undefined;
    const answer = await this.#session.request(`/ports/${id}`, { signal: this.#signal });
    return answer.status === 404 ? undefined : bodyOf(onePort, answer).port;
  }

  /** Neutron may pass over a filter that it does not know, and what is listed here gets unbound or deleted. */
  async portsWith(field: 'host' | 'description', value: string): Promise<NeutronPort[]> {
    const query = new URLSearchParams({ [field === 'host' ? 'binding:host_id' : field]: value, limit: '500' });
    return (await this.#session.list('/ports', query, portPage, this.#signal)).filter((each) => each[field] === value);
  }

  /** A network has each MAC once, so a repeated request cannot make a second port. It finds the first instead. */
  async create(fields: JsonObject & { network_id: string; 'binding:host_id': string }): Promise<NeutronPort> {
    const answer = await this.#session.request('/ports', {
      method: 'POST',
      json: { port: fields },
      signal: this.#signal,
    });
    const bound = answer.status === 409 ? await this.portsWith('host', fields['binding:host_id']) : [];
    const made = bound.find((each) => each.network_id === fields.network_id && each.mac_address === fields.mac_address);
    return made ?? bodyOf(onePort, answer).port;
  }

  /** `undefined` if the port has gone. */
  async update(id: string, fields: JsonObject): Promise<NeutronPort | undefined> {
    const answer = await this.#session.request(`/ports/${id}`, {
      method: 'PUT',
      json: { port: fields },
      signal: this.#signal,
    });
    return answer.status === 404 ? undefined : bodyOf(onePort, answer).port;
  }

  async delete(id: string): Promise<void> {
    const answer = await this.#session.request(`/ports/${id}`, { method: 'DELETE', signal: this.#signal });
    if (answer.status >= 300 && answer.status !== 404) throw refusalIn(answer);
  }
}
