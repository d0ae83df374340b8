import { EventEmitter, once } from 'node:events';
import type { AddressInfo } from 'node:net';
import type { Mac } from '../model/mac.ts';
import { parse } from '../model/parse.ts';
import { messageOf } from '../model/problem.ts';
import { MASK } from '../model/secrets.ts';
import { sleep } from '../platform/clock.ts';
import { VERSION } from '../platform/installation.ts';
import { hostPort } from '../platform/listening.ts';
import { lookupAnswer, VERSION_HEADER } from '../protocols/agent/messages.ts';
import type { JsonAnswer } from '../protocols/http.ts';
import { requestJson } from '../protocols/http.ts';
import { createCommandServer } from './command-server.ts';
import { CommandQueue } from './commands.ts';
import type { Workshop } from './workshop.ts';

export interface AgentOptions extends Workshop {
  readonly apiUrl: string;
  readonly macs: readonly Mac[];
  /** Without them, lookup finds the node by its MACs and hands out the token. */
  readonly nodeUuid?: string | undefined;
  readonly token?: string | undefined;
  /** Where to listen: an address that the conductor can reach. */
  readonly host: string;
  readonly port: number;
}

interface Identity {
  readonly uuid: string;
  readonly token: string;
  readonly heartbeatTimeoutMs: number;
}

/** The first with agent tokens. */
const API_VERSION = '1.62';
const LONGEST_RETRY_MS = 5000;

async function callApi(
  { apiUrl, signal }: AgentOptions,
  path: string,
  expected: number,
  json?: object,
): Promise<JsonAnswer> {
  const headers = { [VERSION_HEADER]: API_VERSION };
  const answer = await requestJson(apiUrl.replace(/\/+$/, '') + path, {
    method: json ? 'POST' : 'GET',
    headers,
    json,
    timeoutMs: 30_000,
    signal,
  });
  if (answer.status !== expected) throw new Error(`HTTP ${answer.status} ${JSON.stringify(answer.body)}`);
  return answer;
}

/** Tries until it works. An agent has nothing else to do, and the server may be restarting. */
async function persist<T>({ signal, log }: AgentOptions, doing: string, attempt: () => Promise<T>): Promise<T> {
  let reported = '';
  for (let pause = 250; ; pause = Math.min(2 * pause, LONGEST_RETRY_MS)) {
    try {
      return await attempt();
    } catch (error) {
      signal.throwIfAborted();
      if (messageOf(error) !== reported) log(`${doing} failed and will be repeated: ${messageOf(error)}`);
      reported = messageOf(error);
    }
    await sleep(pause, undefined, { signal });
  }
}

async function lookUp(options: AgentOptions): Promise<Identity> {
  const named = options.nodeUuid ? `&node_uuid=${options.nodeUuid}` : '';
  const { body } = await callApi(options, `/v1/lookup?addresses=${options.macs.join(',')}${named}`, 200);
  const { node, config } = parse(lookupAnswer, body, 'The answer');
  const token = options.token ?? config.agent_token;
  if (!token || token === MASK) throw new Error("an earlier lookup took this boot's token");
  return { uuid: node.uuid, token, heartbeatTimeoutMs: config.heartbeat_timeout * 1000 };
}

/** Looks up its node, listens for commands and sends heartbeats, until the signal ends it. */
export async function runAgent(options: AgentOptions): Promise<never> {
  const { host, port, signal, log } = options;
  const { uuid, token, heartbeatTimeoutMs } = await persist(options, 'Lookup', () => lookUp(options));

  const news = new EventEmitter();
  const server = createCommandServer(new CommandQueue(options, () => news.emit('beat')), token);
  try {
    await once(server.listen(port, host), 'listening');
    const callback_url = `http://${hostPort(host, (server.address() as AddressInfo).port)}`;
    log(`This is node ${uuid}, listening at ${callback_url}`);
    for (;;) {
      // Armed before the heartbeat goes out, so that a command that ends meanwhile gets one of its own.
      const due = once(news, 'beat', { signal });
      const timer = setTimeout(() => news.emit('beat'), heartbeatTimeoutMs * (0.3 + 0.3 * Math.random()));
      const beat = { callback_url, agent_token: token, agent_version: VERSION };
      await Promise.all([
        due,
        persist(options, 'A heartbeat', () => callApi(options, `/v1/heartbeat/${uuid}`, 202, beat)),
      ]).finally(() => clearTimeout(timer));
    }
  } finally {
    server.close().closeAllConnections();
  }
}
