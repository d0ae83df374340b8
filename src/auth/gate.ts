/** From a request's credentials to what their holder may do. */

import type { IncomingHttpHeaders } from 'node:http';
import type { Caller } from '../model/caller.ts';
import { Problem, unauthenticated } from '../model/problem.ts';
import type { Log } from '../platform/log.ts';
import type { Settings } from '../platform/settings.ts';
import type { Reader } from '../store/engine.ts';
import type { Access } from './access.ts';
import { administratorWith } from './credentials.ts';
import { clientAddress, FailedLogins } from './failed-logins.ts';
import { keystoneVerifier } from './keystone.ts';
import { oidcVerifier } from './oidc.ts';
import { loadPolicy } from './policy/file.ts';
import { holderOf, isApiToken } from './tokens.ts';
import { loadUsers } from './users.ts';

export type Gate = (db: Reader, headers: IncomingHttpHeaders, peer: string) => Promise<Access>;

type Presented =
  { readonly token: string; readonly isBearer: boolean } | { readonly name: string; readonly password: string };

const WHERE_TO_LOOK = "The administrator's are in clouds.yaml in the server's data folder.";

function presentedIn({ authorization = '', 'x-auth-token': token }: IncomingHttpHeaders): Presented {
  const [, scheme = '', value = ''] = /^(basic|bearer) +(\S+)$/i.exec(authorization) ?? [];
  if (scheme.toLowerCase() === 'bearer') return { token: value, isBearer: true };
  if (scheme) {
    const [, name = '', password = ''] = /^([^:]*):(.*)$/s.exec(Buffer.from(value, 'base64').toString()) ?? [];
    return { name, password };
  }
  // OpenStack's clients send this word when they have no token.
  if (token && token !== 'notused') return { token: String(token), isBearer: false };
  throw unauthenticated(`Credentials are required. ${WHERE_TO_LOOK}`);
}

/** Reads the files that the settings name, and refuses bad ones. */
export async function openGate(settings: Settings, log: Log): Promise<Gate> {
  const { max_failed_logins, failed_login_window, trusted_proxies = [] } = settings.auth;
  const userFile = settings.DEFAULT.http_basic_auth_user_file;
  const policy = await loadPolicy(settings, log);
  const users = userFile ? await loadUsers(userFile, settings.auth, log) : undefined;
  const verifyOidc = oidcVerifier(settings.oidc, log);
  const keystone =
    settings.DEFAULT.auth_strategy === 'keystone' && (await keystoneVerifier(settings.keystone_authtoken, log));
  const failures = new FailedLogins(max_failed_logins, failed_login_window);

  async function identify(db: Reader, presented: Presented, headers: IncomingHttpHeaders): Promise<Caller> {
    if ('token' in presented) {
      const { token, isBearer } = presented;
      if (isApiToken(token)) return holderOf(db, token);
      if (keystone && !(isBearer && verifyOidc)) return keystone.verify(token, headers['x-service-token']?.toString());
      return verifyOidc ? verifyOidc(token) : holderOf(db, token);
    }
    const { name, password } = presented;
    const caller = (await administratorWith(db, name, password)) ?? (await users?.(name, password));
    if (!caller) throw unauthenticated(`Incorrect user name or password. ${WHERE_TO_LOOK}`);
    return caller;
  }

  const gate: Gate = async (db, headers, peer) => {
    const presented = presentedIn(headers);
    const address = clientAddress(peer, headers['x-forwarded-for']?.toString(), trusted_proxies);
    failures.assertMayTry(address, Date.now());
    const [outcome] = await Promise.allSettled([identify(db, presented, headers)]);
    // Once more: guesses that were sent together all passed the first check, and those past the limit must learn nothing.
    failures.assertMayTry(address, Date.now());
    if (outcome.status === 'fulfilled') return policy(outcome.value);
    const wrong = outcome.reason instanceof Problem && outcome.reason.kind === 'unauthenticated';
    if (wrong && failures.record(address, JSON.stringify(presented), Date.now())) {
      log.warn({ address }, 'Too many failed logins: this address must wait');
    }
    throw outcome.reason;
  };
  if (!keystone) return gate;
  return (...request) =>
    gate(...request).catch((error: unknown) => {
      if (!(error instanceof Problem) || error.kind !== 'unauthenticated') throw error;
      throw new Problem(error.kind, error.message, { challenge: keystone.challenge });
    });
}
