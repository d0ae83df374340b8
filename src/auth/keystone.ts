/** Callers who bring a token of Keystone's. */
import { validateToken } from '../integrations/openstack/keystone.ts';
import type { TokenFacts } from '../integrations/openstack/login.ts';
import { loginOf } from '../integrations/openstack/login.ts';
import { Session } from '../integrations/openstack/session.ts';
import type { Caller } from '../model/caller.ts';
import { callerOf } from '../model/caller.ts';
import { printable } from '../model/json.ts';
import { invalid, messageOf, Problem, unauthenticated, unavailable } from '../model/problem.ts';
import { sha256 } from '../platform/hash.ts';
import type { Log } from '../platform/log.ts';
import type { Settings } from '../platform/settings.ts';
import { BoundedMap } from './bounded-map.ts';

const CACHED_TOKENS = 10_000;
const RETRY_SECONDS = 5;
const TOKEN = /^[\w.=%+/-]{1,8192}$/;

interface KeystoneVerifier {
  /** For `WWW-Authenticate`. */
  readonly challenge: string;
  verify(token: string, serviceToken: string | undefined): Promise<Caller>;
}

function callerIn({ user, project, system, roles, application_credential }: TokenFacts): Caller {
  // A caller without a project has the whole system, so a domain's token or an unscoped one must not get that far.
  if (!project && !system?.all)
    throw new Problem('forbidden', 'The token must be scoped to a project or to the system.');
  if (application_credential?.access_rules)
    throw new Problem('forbidden', 'The token is bound by access rules, which this server cannot apply.');
  const name = printable(user.domain.id === 'default' ? user.name : `${user.name}@${user.domain.name}`, 240);
  return {
    ...callerOf(`keystone:${name}`, { roles: roles.map((role) => role.name), project: project?.id ?? null }),
    keystone: {
      user_id: user.id,
      user_name: user.name,
      user_domain_id: user.domain.id,
      project_name: project?.name ?? null,
      project_domain_id: project?.domain.id ?? null,
    },
  };
}

export async function keystoneVerifier(settings: Settings['keystone_authtoken'], log: Log): Promise<KeystoneVerifier> {
  if (!loginOf('keystone_authtoken', settings))
    throw invalid('auth_strategy = keystone needs auth_url and a login in [keystone_authtoken].');
  const session = new Session('keystone_authtoken', settings);
  await session.tls();
  const known = new BoundedMap<string, { readonly facts: TokenFacts; readonly until: number }>(CACHED_TOKENS);
  const asking = new Map<string, Promise<TokenFacts | undefined>>();

  async function ask(key: string, token: string, mayBeExpired: boolean): Promise<TokenFacts | undefined> {
    const until = Date.now() + 1000 * settings.token_cache_time;
    const facts = await validateToken(session, token, mayBeExpired).catch((error: unknown) => {
      log.warn(`Cannot check a token: ${messageOf(error)}`);
      throw unavailable("Keystone cannot check the token just now. The server's log has the cause.", RETRY_SECONDS);
    });
    if (facts) known.set(key, { facts, until });
    return facts;
  }

  async function factsOf(token: string, mayBeExpired = false): Promise<TokenFacts | undefined> {
    if (!TOKEN.test(token)) return undefined;
    const key = `${mayBeExpired} ${sha256(token)}`;
    const cached = known.get(key);
    let facts = cached && Date.now() < cached.until ? cached.facts : undefined;
    if (!facts) {
      const answer = asking.get(key) ?? ask(key, token, mayBeExpired).finally(() => asking.delete(key));
      asking.set(key, answer);
      facts = await answer;
    }
    return facts && (mayBeExpired || Date.now() < facts.expires_at) ? facts : undefined;
  }

  /** A service that is finishing long work for a user vouches for that user's expired token. */
  async function vouches(serviceToken: string | undefined): Promise<boolean> {
    const service = serviceToken ? await factsOf(serviceToken) : undefined;
    return service?.roles.some(({ name }) => settings.service_token_roles.includes(name)) ?? false;
  }

  return {
    challenge: `Keystone uri="${settings.www_authenticate_uri ?? settings.auth_url}"`,
    async verify(token, serviceToken): Promise<Caller> {
      const facts = await factsOf(token, await vouches(serviceToken));
      if (!facts) throw unauthenticated('Keystone does not know this token, or it has expired. Log in again.');
      return callerIn(facts);
    },
  };
}
