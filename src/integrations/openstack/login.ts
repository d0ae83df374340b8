/** What a section of the settings says to Keystone, and what Keystone's answer says of a service. Pure. */

import * as z from 'zod';
import type { JsonObject } from '../../model/json.ts';
import { invalid, upstream } from '../../model/problem.ts';
import { withoutFinalSlashes } from '../../model/url.ts';
import type { Settings } from '../../platform/settings.ts';

export type ServiceSettings = Settings['swift'];

export const SERVICES = {
  keystone_authtoken: { name: 'Keystone', type: 'identity', version: 'v3' },
  glance: { name: 'Glance', type: 'image', version: 'v2' },
  swift: { name: 'Swift', type: 'object-store', version: undefined },
  neutron: { name: 'Neutron', type: 'network', version: 'v2.0' },
  nova: { name: 'Nova', type: 'compute', version: undefined },
} as const;
export type Section = keyof typeof SERVICES;

/** A standalone Ironic has sections with nothing but `auth_type = none`, which name no service. */
export const isSetUp = ({ auth_type, auth_url, endpoint_override }: ServiceSettings): boolean =>
  Boolean(endpoint_override || (auth_url && auth_type !== 'none'));

/** With or without its version, since catalogs and settings have both. */
export function versioned(url: string, version: string | undefined): string {
  const bare = withoutFinalSlashes(url);
  return version ? `${bare.replace(/\/v\d(\.\d+)?$/, '')}/${version}` : bare;
}

const AUTH_TYPES = ['password', 'v3password', 'v3applicationcredential', 'none'];

const domainOf = (id: string | undefined, name: string | undefined): JsonObject =>
  name && !id ? { name } : { id: id ?? 'default' };

export interface Login {
  readonly url: string;
  readonly auth: JsonObject;
}

/** `undefined` for a service that takes no token. */
export function loginOf(section: Section, given: ServiceSettings): Login | undefined {
  const { auth_url, application_credential_id: id, application_credential_secret: secret } = given;
  const type = given.auth_type ?? (id ? 'v3applicationcredential' : auth_url ? 'password' : 'none');
  const need = (what: string): Error => invalid(`[${section}] needs ${what}.`);
  if (!AUTH_TYPES.includes(type)) throw need(`an auth_type out of ${AUTH_TYPES.join(', ')}`);
  if (type === 'none') return undefined;
  if (!auth_url) throw need('auth_url');
  const url = `${versioned(auth_url, 'v3')}/auth/tokens`;
  if (type === 'v3applicationcredential') {
    if (!id || !secret) throw need('application_credential_id and application_credential_secret');
    return { url, auth: { identity: { methods: ['application_credential'], application_credential: { id, secret } } } };
  }

  const { user_id, username, password, project_id, project_name, system_scope } = given;
  const named = (id: string | undefined, name: string | undefined, domain: JsonObject): JsonObject | undefined =>
    id ? { id } : name ? { name, domain } : undefined;
  const user = named(user_id, username, domainOf(given.user_domain_id, given.user_domain_name));
  const project = named(project_id, project_name, domainOf(given.project_domain_id, given.project_domain_name));
  if (!user || !password) throw need('username and password');
  if (!project === !system_scope) throw need('either project_name or system_scope = all');
  const scope: JsonObject = project ? { project } : { system: { all: true } };
  return { url, auth: { identity: { methods: ['password'], password: { user: { ...user, password } } }, scope } };
}

const named = z.object({ id: z.string(), name: z.string() });
const inDomain = named.extend({ domain: named });
const time = z.string().transform(Date.parse).pipe(z.number());
const endpoint = z.object({ interface: z.string(), region_id: z.string().nullish(), url: z.string() });

export const tokenAnswer = z.object({
  token: z.object({
    issued_at: time,
    expires_at: time,
    user: inDomain,
    project: inDomain.optional(),
    system: z.object({ all: z.boolean().optional() }).optional(),
    roles: z.array(z.object({ name: z.string() })).default([]),
    catalog: z.array(z.object({ type: z.string(), endpoints: z.array(endpoint) })).default([]),
    application_credential: z.object({ access_rules: z.array(z.unknown()).nullish() }).optional(),
  }),
});
export type TokenFacts = z.infer<typeof tokenAnswer>['token'];

export function endpointIn({ catalog }: TokenFacts, section: Section, given: ServiceSettings): string {
  const { name, type } = SERVICES[section];
  const { region_name, valid_interfaces } = given;
  const inRegion = catalog
    .flatMap((service) => (service.type === type ? service.endpoints : []))
    .filter(({ region_id }) => !region_name || region_id === region_name);
  const [best] = valid_interfaces.flatMap((wanted) =>
    inRegion.filter((each) => each.interface === wanted.replace(/URL$/, '')),
  );
  if (best && /^https?:/.test(best.url) && URL.canParse(best.url)) return best.url;
  throw upstream(
    `Keystone's catalog has no ${valid_interfaces.join(' or ')} endpoint of ${name}${region_name ? ` in the region ${region_name}` : ''}. Add one, or set [${section}] endpoint_override.`,
  );
}
