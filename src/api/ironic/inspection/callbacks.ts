import * as z from 'zod';
import type { JsonObject } from '../../../model/json.ts';
import { jsonValue } from '../../../model/parse.ts';
import { notFound, Problem } from '../../../model/problem.ts';
import { uuidText } from '../../../model/uuid.ts';
import type { Posted } from '../../../provisioning/inspection/callback.ts';
import { takeInventory } from '../../../provisioning/inspection/callback.ts';
import { MIN_VERSION } from '../../microversions.ts';
import type { Reply, Request, Route } from '../../route.ts';
import { publicRoute } from '../../route.ts';
import { AGENT_ROUTES } from '../agents.ts';

const LOOKUP_ANSWER_SINCE = 84;
const MAX_DEVICES = 2048;

const devices = z.array(jsonValue).max(MAX_DEVICES);

/** Only what is needed to find the node. One odd device must not cost a machine its inspection. */
const posted: z.ZodType<Posted> = z
  .looseObject({ inventory: z.looseObject({ interfaces: devices.min(1), disks: devices.nullish() }) })
  .transform(({ inventory, logs, ...rest }) => ({
    report: { inventory: inventory as JsonObject, plugin_data: rest as JsonObject },
    logs: typeof logs === 'string' ? logs : undefined,
  }));

const answerAsInspector = ({ services, body }: Request<unknown, Posted>): Promise<Reply> =>
  takeInventory(services, body, undefined, async (uuid) => ({ body: { uuid } }));

/** A machine that has just been enrolled may have no work waiting, and then learns only its UUID. */
async function lookUp(request: Request, node_uuid: string): Promise<Reply> {
  const lookup = AGENT_ROUTES.find(({ path }) => path === '/v1/lookup');
  if (!lookup) throw new Error('The lookup route has moved.');
  return lookup.handle({ ...request, query: { node_uuid } }).catch((error: unknown) => {
    if (!(error instanceof Problem) || error.kind !== 'not-found') throw error;
    const heartbeat_timeout = request.services.settings.api.ramdisk_heartbeat_timeout;
    return { body: { node: { uuid: node_uuid }, config: { heartbeat_timeout } } };
  });
}

export const CALLBACK_ROUTES: readonly Route[] = [
  // It has no `since`, because ironic-python-agent calls it with no version at all.
  publicRoute({
    method: 'POST',
    path: '/v1/continue_inspection',
    summary: "Take an agent's inventory",
    status: 202,
    query: z.strictObject({ node_uuid: uuidText.optional() }),
    body: posted,
    takesReport: true,
    async handle(request): Promise<Reply> {
      const { services, version, query, body } = request;
      if (version === MIN_VERSION && !query.node_uuid) return answerAsInspector(request);
      if (version < LOOKUP_ANSWER_SINCE)
        throw notFound(`This route needs API version 1.${LOOKUP_ANSWER_SINCE} or later.`);
      return takeInventory(services, body, query.node_uuid, (uuid) => lookUp(request, uuid));
    },
  }),

  publicRoute({
    method: 'POST',
    path: '/v1/continue',
    summary: "Take an agent's inventory, as ironic-inspector did",
    body: posted,
    takesReport: true,
    answer: () => z.object({ uuid: z.string() }),
    handle: answerAsInspector,
  }),
];
