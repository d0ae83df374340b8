import type { JWTVerifyGetKey } from 'jose';
import * as z from 'zod';
import type { Caller } from '../model/caller.ts';
import { callerOf } from '../model/caller.ts';
import { isObject, own, printable } from '../model/json.ts';
import { parse } from '../model/parse.ts';
import { codeOf, invalid, messageOf, Problem, unauthenticated } from '../model/problem.ts';
import { withoutFinalSlashes } from '../model/url.ts';
import type { Log } from '../platform/log.ts';
import { isSafeForKeys } from '../platform/settings/auth.ts';
import type { Settings } from '../platform/settings.ts';
import { requestJson } from '../protocols/http.ts';

const TIMEOUT_MS = 5000;
const RETRY_SECONDS = 5;
const CLOCK_TOLERANCE_SECONDS = 30;
const SYSTEM_SCOPE = '*';

/** Looking for a token's key can fail through the token's fault. Any other failure there is the provider's. */
const TOKEN_FAULTS = ['ERR_JWKS_NO_MATCHING_KEY', 'ERR_JWKS_MULTIPLE_MATCHING_KEYS', 'ERR_JOSE_NOT_SUPPORTED'];

/** Some providers name claims with URLs, so the whole name is tried before its dots are taken for a path. */
function claimAt(claims: unknown, path: string): unknown {
  if (!isObject(claims)) return undefined;
  const [, first = '', rest] = /^([^.]*)\.(.*)$/.exec(path) ?? [];
  return own(claims, path) ?? (rest === undefined ? undefined : claimAt(own(claims, first), rest));
}

function nameAt(claims: unknown, path: string): string {
  const value = claimAt(claims, path);
  const name = Array.isArray(value) && value.length === 1 ? value[0] : value;
  if (typeof name === 'string' && /^\P{Cc}{1,255}$/u.test(name)) return name;
  throw unauthenticated(`The token's "${path}" claim must hold one name.`);
}

function callerIn(claims: unknown, { user_claim, roles_claim, role_map, project_claim }: Settings['oidc']): Caller {
  const listed = claimAt(claims, roles_claim);
  const values = (typeof listed === 'string' ? listed.split(' ') : [listed].flat())
    // RFC 9068 has roles and groups in SCIM's form, where each may be an object.
    .map((value) => (isObject(value) ? own(value, 'value') : value))
    .filter((value): value is string => typeof value === 'string' && value !== '');
  // A token that lacks the claim is refused: leaving something out must never widen a caller's reach.
  const project = project_claim ? nameAt(claims, project_claim) : SYSTEM_SCOPE;
  return callerOf(`oidc:${nameAt(claims, user_claim)}`, {
    roles: role_map ? values.flatMap((value) => role_map.get(value) ?? []) : values,
    project: project === SYSTEM_SCOPE ? null : project,
  });
}

/** RFC 9068 wants `at+jwt`, but many providers write `JWT` or nothing. So only a token that names another use is refused. */
function assertForAccess(type: unknown): void {
  if (typeof type === 'string' && /\+jwt$/i.test(type) && !/^(application\/)?at\+jwt$/i.test(type))
    throw unauthenticated(`The bearer token is refused: its type is ${printable(type, 100)}. Send an access token.`);
}

async function discoverKeys(issuer: string): Promise<JWTVerifyGetKey> {
  const url = `${withoutFinalSlashes(issuer)}/.well-known/openid-configuration`;
  const { status, body } = await requestJson(url, { timeoutMs: TIMEOUT_MS });
  if (status !== 200) throw new Error(`${url} answered HTTP ${status}`);
  const configuration = z.object({ issuer: z.string(), jwks_uri: z.string().refine(isSafeForKeys, 'must be https') });
  const found = parse(configuration, body, 'its configuration');
  if (found.issuer !== issuer)
    throw new Error(`it calls itself ${found.issuer}, which [oidc] issuer must match exactly`);
  const { createRemoteJWKSet } = await import('jose');
  return createRemoteJWKSet(new URL(found.jwks_uri), { timeoutDuration: TIMEOUT_MS });
}

/** Asks the provider only when a token needs it, so that the server starts, and other logins work, while it is down. */
function keysOf(issuer: string, log: Log): JWTVerifyGetKey {
  let keys: Promise<JWTVerifyGetKey> | undefined;
  let retryAt = 0;
  return async (header, token) => {
    try {
      if (Date.now() >= retryAt) keys ??= discoverKeys(issuer);
      if (keys) return await (await keys)(header, token);
    } catch (error) {
      if (TOKEN_FAULTS.includes(codeOf(error) ?? '')) throw error;
      log.warn({ issuer }, `Cannot get the identity provider's keys: ${printable(messageOf(error))}`);
      retryAt = Date.now() + RETRY_SECONDS * 1000;
      // Keys that were fetched before stay in use. Only a failed discovery starts over.
      await keys?.catch(() => {
        keys = undefined;
      });
    }
    const message = "The identity provider's keys cannot be fetched. The server's log has the cause.";
    throw new Problem('unavailable', message, { retryAfterSeconds: RETRY_SECONDS });
  };
}

/** Checks an OpenID Connect provider's signed tokens. `undefined` if no provider is set. */
export function oidcVerifier(oidc: Settings['oidc'], log: Log): ((token: string) => Promise<Caller>) | undefined {
  const { issuer, audience } = oidc;
  if (!issuer) return undefined;
  if (!audience) {
    throw invalid('[oidc] issuer needs [oidc] audience: without it, tokens for any other application would work here.');
  }
  const keys = keysOf(issuer, log);
  const expected = { issuer, audience, requiredClaims: ['exp'], clockTolerance: CLOCK_TOLERANCE_SECONDS };
  return async (token) => {
    const { jwtVerify } = await import('jose');
    const { payload, protectedHeader } = await jwtVerify(token, keys, expected).catch((error: unknown) => {
      if (error instanceof Problem) throw error;
      const cause = codeOf(error) === 'ERR_JWT_EXPIRED' ? 'it has expired' : printable(messageOf(error), 200);
      throw unauthenticated(`The bearer token is refused: ${cause}.`);
    });
    assertForAccess(protectedHeader.typ);
    return callerIn(payload, oidc);
  };
}
