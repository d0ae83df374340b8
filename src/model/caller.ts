/** Who made a request. */
export interface Caller {
  readonly name: string;
  /** With the roles that these imply: an admin is also a manager, a member and a reader. */
  readonly roles: readonly string[];
  /** The project that the roles hold in. `null` is system scope: they hold everywhere. */
  readonly project: string | null;
  /** What else Keystone said of one who came with its token, under the names that policies use. */
  readonly keystone?: Readonly<Record<string, string | null>>;
}

/** Roles, and where they hold. */
type Grant = Pick<Caller, 'roles' | 'project'>;

/** Each implies those after it. */
const RANKS = ['admin', 'manager', 'member', 'reader'];

export const STANDARD_ROLES: readonly string[] = [...RANKS, 'service'];

/** Policies compare roles without regard to case, so a caller's are kept in lower case. */
export function callerOf(name: string, { roles, project }: Grant): Caller {
  const given = roles.map((role) => role.toLowerCase());
  const highest = RANKS.findIndex((role) => given.includes(role));
  return { name, roles: [...new Set([...(highest < 0 ? [] : RANKS.slice(highest)), ...given])], project };
}

/** `member`, `member@blue` or `reader+auditor@blue`. */
export function parseGrant(text: string): Grant | undefined {
  const [, roles, project = null] = /^([\w.-]+(?:\+[\w.-]+)*)(?:@(\S+))?$/.exec(text) ?? [];
  return roles ? { roles: roles.split('+'), project } : undefined;
}

/** What records keep of a caller. */
export type Actor = { readonly user: string; readonly project: string | null };

export const actorOf = ({ name, project }: Caller): Actor => ({ user: name, project });
