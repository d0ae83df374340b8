import { X509Certificate } from 'node:crypto';
import * as z from 'zod';
import { nodeForAgent } from '../../drivers/deploy/agent-params.ts';
import { parseMac } from '../../model/mac.ts';
import { commaList, httpUrl, textAs } from '../../model/parse.ts';
import { invalid } from '../../model/problem.ts';
import { MASK } from '../../model/secrets.ts';
import { uuidText } from '../../model/uuid.ts';
import { API_SINCE } from '../../protocols/agent/messages.ts';
import { heartbeat, lookUp } from '../../provisioning/agents.ts';
import type { Reply, Route } from '../route.ts';
import { publicRoute, since } from '../route.ts';
import { linksTo } from './resource.ts';

function readCertificate(pem: string): string | undefined {
  try {
    return new X509Certificate(pem).toString();
  } catch {
    return undefined;
  }
}

export const AGENT_ROUTES: readonly Route[] = [
  publicRoute({
    method: 'GET',
    path: '/v1/lookup',
    summary: 'Find the node that an agent runs on',
    since: 22,
    query: z.strictObject({ addresses: commaList.optional(), node_uuid: uuidText.optional() }),
    async handle(request): Promise<Reply> {
      const { addresses = [], node_uuid: uuid } = request.query;
      // A machine may list InfiniBand or tunnel addresses among its MACs.
      const macs = addresses.flatMap((address) => parseMac(address) ?? []);
      if (macs.length === 0 && !uuid)
        throw invalid("At least one of 'addresses' and 'node_uuid' parameters is required.");
      const { node, token } = await lookUp(request.services, {
        macs,
        uuid,
        wantsToken: request.version >= API_SINCE.tokens,
      });
      const config = {
        heartbeat_timeout: request.services.settings.api.ramdisk_heartbeat_timeout,
        agent_token: token ?? (node.agent ? MASK : null),
        agent_token_required: true,
      };
      return {
        body: {
          node: { ...nodeForAgent(node, request.services.settings), links: linksTo(request, `nodes/${node.uuid}`) },
          config,
        },
      };
    },
  }),

  publicRoute({
    method: 'POST',
    path: '/v1/heartbeat/:node',
    summary: "Take an agent's heartbeat",
    since: 22,
    status: 202,
    body: z.strictObject({
      callback_url: z
        .string()
        .max(255)
        .pipe(httpUrl)
        .transform((url) => url.replace(/\/$/, '')),
      agent_token: z.string(),
      agent_version: since(36, z.string().max(255).nullish()),
      agent_verify_ca: since(
        API_SINCE.certificates,
        z.string().max(16_384).pipe(textAs(readCertificate, 'a certificate in PEM form')).nullish(),
      ),
      agent_status: since(72, z.enum(['start', 'end', 'error']).nullish()),
      agent_status_message: since(72, z.string().max(4096).nullish()),
    }),
    async handle({ services, body, param }): Promise<Reply> {
      await heartbeat(services, param('node'), {
        url: body.callback_url,
        token: body.agent_token,
        version: body.agent_version ?? undefined,
        ca: body.agent_verify_ca ?? undefined,
        status: body.agent_status
          ? { word: body.agent_status, message: body.agent_status_message ?? undefined }
          : undefined,
      });
      return {};
    },
  }),
];
