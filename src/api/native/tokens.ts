import * as z from 'zod';
import { nodeTarget } from '../../auth/access.ts';
import { createToken } from '../../auth/tokens.ts';
import type { ShownToken, Token } from '../../model/credential.ts';
import { logicalName } from '../../model/inputs.ts';
import { printable } from '../../model/json.ts';
import { commaList, integer } from '../../model/parse.ts';
import { timestamp } from '../../model/time.ts';
import { parseUuid } from '../../model/uuid.ts';
import { tokens } from '../../store/credentials.ts';
import type { Reply, Request, Route, Subject } from '../route.ts';
import { route } from '../route.ts';

const TEN_YEARS_IN_SECONDS = 3650 * 24 * 3600;

const role = z
  .string()
  .toLowerCase()
  .regex(/^[\w.-]{1,64}$/, 'must be 1 to 64 letters, digits and "-._"');

const wanted = z.strictObject({
  name: logicalName,
  roles: z.array(role).min(1).max(16),
  project: z.string().min(1).max(255).nullish(),
  expires_in: integer(1, TEN_YEARS_IN_SECONDS).nullish(),
});

const grantShape = { name: z.string(), roles: z.array(z.string()), project: z.string().nullable() };
const shown = z.object({
  uuid: z.string(),
  ...grantShape,
  expires_at: z.string().nullable(),
  created_at: z.string(),
  created_by: z.string(),
});

const render = ({ sha256: _, ...token }: Token): ShownToken => token;
const subjectOf = ({ uuid }: Token): Subject => ({ kind: 'token', id: uuid });

/** A caller with a project deals only in that project's tokens, whatever the policy says. */
const isVisible = ({ access: { caller } }: Request, { project }: Token): boolean =>
  caller.project === null || caller.project === project;

export const TOKEN_ROUTES: readonly Route[] = [
  route({
    method: 'GET',
    path: '/api/caller',
    summary: 'Show who the server takes the caller for, and which of some rules let them in',
    rule: 'rackwake:caller:get',
    query: z.strictObject({ rules: commaList.pipe(z.array(z.string()).max(50)).optional() }),
    answer: () => z.object({ ...grantShape, rules: z.array(z.string()).optional() }),
    async handle({ access, query }): Promise<Reply> {
      const ownNode = nodeTarget({ owner: access.caller.project, lessee: null });
      const { name, roles, project } = access.caller;
      return { body: { name, roles, project, rules: query.rules?.filter((rule) => access.allows(rule, ownNode)) } };
    },
  }),

  route({
    method: 'GET',
    path: '/api/tokens',
    summary: 'List API tokens',
    rule: 'rackwake:token:get',
    answer: () => z.object({ tokens: z.array(shown) }),
    async handle(request): Promise<Reply> {
      const all = await tokens.list(request.services.store.read);
      return { body: { tokens: all.filter((token) => isVisible(request, token)).map(render) } };
    },
  }),

  route({
    method: 'POST',
    path: '/api/tokens',
    summary: 'Make an API token. Only this answer has its secret',
    rule: 'rackwake:token:create',
    status: 201,
    body: wanted,
    answer: () => shown.extend({ secret: z.string() }),
    async handle({ access: { caller }, body: { name, roles, project, expires_in }, write }): Promise<Reply> {
      const expires_at = expires_in ? timestamp(Date.now() + expires_in * 1000) : null;
      const { token, secret } = await write(
        (tx) => createToken(tx, caller, { name, roles, project: project ?? caller.project, expires_at }),
        ({ token }) => subjectOf(token),
      );
      return { body: { ...render(token), secret } };
    },
  }),

  route({
    method: 'DELETE',
    path: '/api/tokens/:token',
    summary: 'Revoke an API token, by name or UUID',
    rule: 'rackwake:token:delete',
    status: 204,
    async handle(request): Promise<Reply> {
      const ident = request.param('token');
      const uuid = parseUuid(ident);
      await request.write(async (tx) => {
        const token = await tokens.find(tx, uuid ? { uuid } : { name: ident });
        if (!token || !isVisible(request, token)) throw tokens.missing(printable(ident, 80));
        await tokens.delete(tx, { uuid: token.uuid });
        return token;
      }, subjectOf);
      return {};
    },
  }),
];
