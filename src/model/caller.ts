/** Who made a request. */
export interface Caller {
  readonly name: string;
  /** With the roles that these imply: an admin is also a manager, a member and a reader. */
  readonly roles: readonly string[];
  /** The project that the roles hold in. `null` is system scope: they hold everywhere. */
  readonly project: string | null;
}

/** What records keep of a caller. */
export type Actor = { readonly user: string; readonly project: string | null };

export const actorOf = ({ name, project }: Caller): Actor => ({ user: name, project });
