import * as z from 'zod';
import type { Report } from '../../../model/inspection/inventory.ts';
import type { JsonObject } from '../../../model/json.ts';
import { jsonValue } from '../../../model/parse.ts';
import { notFound } from '../../../model/problem.ts';
import { uuidText } from '../../../model/uuid.ts';
import { acceptInventory, senderOf } from '../../../provisioning/inspection/callback.ts';
import { MIN_VERSION } from '../../microversions.ts';
import type { Reply, Request, Route } from '../../route.ts';
import { publicRoute } from '../../route.ts';
import { AGENT_ROUTES } from '../agents.ts';

const LOOKUP_ANSWER_SINCE = 84;
const MAX_DEVICES = 2048;

const devices = z.array(jsonValue).max(MAX_DEVICES);

/** Only what is needed to find the node. One odd device must not cost a machine its inspection. */
const posted: z.ZodType<Report> = z
  .looseObject({ inventory: z.looseObject({ interfaces: devices.min(1), disks: devices.nullish() }) })
  // The ramdisk's logs are an archive in base64, which nobody wants back with every inventory.
  .transform(({ inventory, logs: _, ...rest }) => ({
    inventory: inventory as JsonObject,
    plugin_data: rest as JsonObject,
  }));

async function answerAsInspector({ services, body }: Request<unknown, Report>): Promise<Reply> {
  const uuid = await senderOf(services, body, undefined);
  await acceptInventory(services, uuid, body);
  return { body: { uuid } };
}

function lookUp(request: Request, node_uuid: string): Promise<Reply> {
  const lookup = AGENT_ROUTES.find(({ path }) => path === '/v1/lookup');
  if (!lookup) throw new Error('The lookup route has moved.');
  return lookup.handle({ ...request, query: { node_uuid } });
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
      const uuid = await senderOf(services, body, query.node_uuid);
      // First, because with the inventory in hand the run soon stops expecting an agent.
      const answer = await lookUp(request, uuid);
      await acceptInventory(services, uuid, body);
      return answer;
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
