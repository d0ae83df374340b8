import { isIP } from 'node:net';
import * as z from 'zod';
import { parseGrant } from '../../model/caller.ts';
import { commaList, flag, httpUrl, integer, textAs } from '../../model/parse.ts';
import { isLoopback } from '../hosts.ts';
import { alsoNamed, optional, seconds, setting, text } from './declare.ts';

const grant = textAs(parseGrant, 'ROLE or ROLE@PROJECT');

/** `name:value, name:value`. A name may have colons of its own where `split` lets it. */
const mapOf = <T>(split: RegExp, read: (value: string) => T | undefined, form: string): z.ZodType<Map<string, T>> =>
  commaList
    .pipe(
      z.array(
        textAs((item) => {
          const [, name, written = ''] = split.exec(item) ?? [];
          const value = read(written.trim());
          return name && value !== undefined ? ([name.trim(), value] as const) : undefined;
        }, form),
      ),
    )
    .refine((pairs) => new Map(pairs).size === pairs.length, 'has one name twice')
    .transform((pairs) => new Map(pairs));

/** Whoever can change what comes from this URL can log in as anyone. */
export const isSafeForKeys = (url: string): boolean =>
  httpUrl.safeParse(url).success && (new URL(url).protocol === 'https:' || isLoopback(new URL(url).hostname));

export const AUTH_SETTINGS = {
  DEFAULT: {
    auth_strategy: setting(
      z.enum(['http_basic', 'keystone', 'noauth']),
      'http_basic',
      '`http_basic`, which also takes API tokens and OIDC; `keystone`, which adds Keystone tokens to those; or `noauth`. Flag: `--no-auth`.',
    ),
    http_basic_auth_user_file: optional(text, 'An htpasswd file of bcrypt hashes. It is read again when it changes.'),
    rbac_service_role_elevated_access: setting(
      flag,
      'false',
      "Gives the `service` role in the service project a system member's reach.",
    ),
    rbac_service_project_name: setting(text, 'service', 'The service project.'),
  },
  api: {
    allow_remote_noauth: setting(
      flag,
      'false',
      'Lets `noauth` listen beyond loopback, where anyone who reaches it can wipe machines.',
    ),
    project_admin_can_manage_own_nodes: setting(flag, 'true', "Lets a project's admin create and delete its nodes."),
    enable_ssl_api: setting(flag, 'false', 'Serves the API over TLS.'),
    cert_file: alsoNamed(optional(text, "The API's certificate and then its chain, in PEM."), '[ssl] cert_file'),
    key_file: alsoNamed(optional(text, 'Its private key, in PEM, without a passphrase.'), '[ssl] key_file'),
  },
  auth: {
    user_roles: optional(
      mapOf(/^([^:]+):(.*)$/, parseGrant, 'USER:ROLE or USER:ROLE@PROJECT'),
      'The roles of htpasswd users, such as `ana:reader, ben:member@blue`.',
    ),
    default_user_role: setting(grant, 'admin', 'The role of the other htpasswd users.'),
    max_failed_logins: setting(
      integer(1, 100),
      '20',
      'How many different wrong credentials an address may try before it must wait.',
    ),
    failed_login_window: setting(seconds, '60', 'Seconds over which they are counted.'),
    trusted_proxies: optional(
      commaList.refine((addresses) => addresses.every((address) => isIP(address)), 'must be IP addresses'),
      'Addresses of proxies whose `X-Forwarded-For` names the client.',
    ),
  },
  oidc: {
    issuer: optional(
      text.refine(isSafeForKeys, 'must be an https URL'),
      'The OpenID Connect provider whose tokens are taken, exactly as in their `iss` claim.',
    ),
    audience: optional(text, 'What their `aud` claim must hold. Required with `issuer`.'),
    user_claim: setting(text, 'sub', 'The claim that names the caller.'),
    roles_claim: setting(text, 'roles', 'The claim that lists roles. Dots lead into objects: `realm_access.roles`.'),
    role_map: optional(
      mapOf(/^(.+):(.*)$/, (role) => (/^[\w.-]+$/.test(role) ? role : undefined), 'VALUE:ROLE'),
      'Turns values of that claim into roles, such as `rack-ops:member`. Other values are then ignored.',
    ),
    project_claim: optional(
      text,
      'The claim that names the project, or is `*` for system scope. Without it every caller has system scope.',
    ),
  },
  oslo_policy: {
    policy_file: optional(text, 'A YAML or JSON file of rules that override the defaults.'),
    enforce_scope: setting(
      flag,
      'true',
      'Keeps callers with a project from system-only rules, whatever the file says.',
    ),
  },
} as const;
