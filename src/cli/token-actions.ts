import type { Caller } from '../model/caller.ts';
import { STANDARD_ROLES } from '../model/caller.ts';
import type { ShownToken } from '../model/credential.ts';
import type { ClientOptions } from './remote.ts';
import { connect } from './remote.ts';
import { formatTable, printJson, printResult } from './terminal.ts';

const scopeOf = (project: string | null): string => project ?? '(system)';
const minuteOf = (moment: string): string => `${moment.slice(0, 16)}Z`;

function expiryOf({ expires_at }: ShownToken): string {
  if (expires_at === null) return 'never';
  return Date.parse(expires_at) <= Date.now() ? 'expired' : minuteOf(expires_at);
}

export async function create(
  name: string,
  options: ClientOptions & { readonly role: readonly string[]; readonly project?: string; readonly expires?: number },
): Promise<void> {
  const wanted = { name, roles: options.role, project: options.project, expires_in: options.expires };
  const client = await connect(options);
  const token = await client.request<ShownToken & { secret: string }>('POST', '/api/tokens', wanted);
  for (const role of token.roles.filter((each) => !STANDARD_ROLES.includes(each))) {
    console.error(
      `The role ${role} allows only what a policy file gives it. The usual ones: ${STANDARD_ROLES.join(', ')}.`,
    );
  }
  if (options.json) return printJson(token);
  // The secret alone goes to standard output, so that a script can capture it.
  console.error(`Made the token ${token.name}. Use it as RACKWAKE_TOKEN. It cannot be shown again.`);
  console.log(token.secret);
}

export async function list(options: ClientOptions): Promise<void> {
  const { tokens } = await (await connect(options)).request<{ tokens: ShownToken[] }>('GET', '/api/tokens');
  if (options.json) return printJson(tokens);
  if (tokens.length === 0) return console.log('There are no tokens. Make one with `rackwake token create`.');
  const rows = tokens.map((token) => [
    token.name,
    token.roles.join(','),
    scopeOf(token.project),
    expiryOf(token),
    minuteOf(token.created_at),
    token.created_by,
  ]);
  console.log(formatTable([['NAME', 'ROLES', 'PROJECT', 'EXPIRES', 'CREATED', 'BY'], ...rows]));
}

export async function revoke(token: string, options: ClientOptions): Promise<void> {
  await (await connect(options)).request('DELETE', `/api/tokens/${encodeURIComponent(token)}`);
  printResult(options, { revoked: token }, `Revoked the token ${token}.`);
}

export async function whoami(options: ClientOptions): Promise<void> {
  const caller = await (await connect(options)).request<Caller>('GET', '/api/caller');
  if (options.json) return printJson(caller);
  console.log(
    formatTable([
      ['Name', caller.name],
      ['Roles', caller.roles.join(', ') || 'none'],
      ['Project', scopeOf(caller.project)],
    ]),
  );
}
