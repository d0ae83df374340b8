/** Gives each write its entry in the audit trail. */
import type { FastifyRequest } from 'fastify';
import type { Target } from '../auth/access.ts';
import type { Write } from '../model/audit.ts';
import { summarise } from '../model/audit.ts';
import { actorOf } from '../model/caller.ts';
import { printable } from '../model/json.ts';
import { recordWrite } from '../store/audit.ts';
import { shownPath } from './observe.ts';
import type { Request, Route, Subject, View } from './route.ts';

function actionOf({ method, path, status }: Route, subject: Subject | undefined): Write['action'] {
  if (method === 'DELETE' && path.endsWith(`/:${subject?.kind}`)) return 'deleted';
  return status === 201 ? 'created' : 'updated';
}

/**
 * A request's `write`, and its `access`, which notes what the policy was told about the subject: the target of the
 * route's own rule or, where finer rules stand in for that, the first one.
 */
export function audited(
  route: Route,
  { access, services }: View,
  request: FastifyRequest,
): Pick<Request, 'access' | 'write'> {
  let first: Target | undefined;
  let own: Target | undefined;
  // Now, because a socket forgets its peer when the client hangs up, and the write goes on regardless.
  const client = request.socket.remoteAddress ?? null;
  return {
    access: {
      caller: access.caller,
      allows(rule, target): boolean {
        first ??= target;
        if (rule === route.rule || (Array.isArray(route.rule) && route.rule.includes(rule))) own ??= target;
        return access.allows(rule, target);
      },
    },
    write: (unit, subjectOf) =>
      services.store.write(async (tx) => {
        const result = await unit(tx);
        const subject = subjectOf?.(result);
        const write: Write = {
          request_id: request.id,
          client,
          method: route.method,
          route: route.path,
          path: shownPath(route, request) ?? null,
          action: actionOf(route, subject),
          subject: subject ? printable(subject.id) : null,
          summary: summarise(route.path, route.body && request.body),
          target: own ?? first,
          ...actorOf(access.caller),
        };
        await recordWrite(tx, { at: Date.now(), kind: subject?.kind ?? null, node_uuid: subject?.node ?? null, write });
        return result;
      }),
  };
}
