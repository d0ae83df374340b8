import { X509Certificate } from 'node:crypto';
import * as z from 'zod';
import { nodeForAgent } from '../../drivers/deploy/agent-params.ts';
import { parseReport } from '../../model/installer.ts';
import { parseMac } from '../../model/mac.ts';
import { baseUrl, commaList, textAs } from '../../model/parse.ts';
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

const STATUS_SINCE = 72;

const heartbeatBody = z.strictObject({
  // An installer cannot be called back.
  callback_url: z.preprocess((url) => (url === '' ? undefined : url), z.string().max(255).pipe(baseUrl).optional()),
  agent_token: z.string(),
  agent_version: since(36, z.string().max(255).nullish()),
  agent_verify_ca: since(
    API_SINCE.certificates,
    z.string().max(16_384).pipe(textAs(readCertificate, 'a certificate in PEM form')).nullish(),
  ),
  agent_status: since(STATUS_SINCE, z.string().max(4096).pipe(textAs(parseReport, 'start, end or error')).nullish()),
  agent_status_message: since(STATUS_SINCE, z.string().max(4096).nullish()),
});

const heartbeatRoute = (method: 'POST' | 'PUT'): Route =>
  publicRoute({
    method,
    path: '/v1/heartbeat/:node',
    summary: "Take an agent's heartbeat, or an installer's report",
    since: 22,
    // A kickstart's curl may name none.
    assumes: STATUS_SINCE,
    status: 202,
    body: heartbeatBody,
    async handle({ services, body, param }): Promise<Reply> {
      const { callback_url: url, agent_token: token, agent_status: said } = body;
      const report = said ? { ...said, message: body.agent_status_message || said.message } : undefined;
      await heartbeat(services, param('node'), {
        url,
        token,
        version: body.agent_version ?? undefined,
        ca: body.agent_verify_ca ?? undefined,
        report,
      });
      return {};
    },
  });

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

  heartbeatRoute('POST'),
  // Kickstarts that were written before Ironic had this route use PUT.
  heartbeatRoute('PUT'),
];
