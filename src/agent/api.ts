/** The agent's calls to the server, which may be Ironic. */
import * as z from 'zod';
import type { Json, JsonObject } from '../model/json.ts';
import { isObject } from '../model/json.ts';
import type { Mac } from '../model/mac.ts';
import { parse } from '../model/parse.ts';
import { messageOf } from '../model/problem.ts';
import { MASK } from '../model/secrets.ts';
import { sleep } from '../platform/clock.ts';
import { API_SINCE, lookupAnswer, VERSION_HEADER } from '../protocols/agent/messages.ts';
import type { JsonAnswer } from '../protocols/http.ts';
import { requestJson, send } from '../protocols/http.ts';
import type { Workshop } from './workshop.ts';

interface ApiOptions extends Pick<Workshop, 'signal' | 'log'> {
  readonly apiUrl: string;
  readonly insecure?: boolean;
}

export interface Identity {
  readonly uuid: string;
  readonly token: string;
  readonly heartbeatTimeoutMs: number;
}

const TIMEOUT_MS = 30_000;
const LONGEST_RETRY_MS = 5000;

const versions = z.object({ default_version: z.object({ version: z.string().regex(/^1\.\d+$/) }) });

const refusal = ({ status, body }: JsonAnswer): Error => new Error(`HTTP ${status} ${JSON.stringify(body)}`);

/** Each call is tried until it works. An agent has nothing else to do, and the server may be restarting. */
export class Api {
  readonly #options: ApiOptions;

  constructor(options: ApiOptions) {
    this.#options = options;
  }

  /** The server's time, if it tells. No certificate can be checked before that is known, so nothing else is taken. */
  time(): Promise<number | undefined> {
    const { apiUrl, signal } = this.#options;
    return this.#persist('Reaching the server', async () => {
      const response = await send(`${apiUrl}/`, { timeoutMs: TIMEOUT_MS, signal, tls: { rejectUnauthorized: false } });
      response.destroy();
      return Date.parse(response.headers.date ?? '') || undefined;
    });
  }

  /** The minor number of the server's latest microversion. */
  version(): Promise<number> {
    return this.#persist('Asking for the API version', async () => {
      const { version } = parse(versions, await this.#call('/', undefined, 200), 'The answer').default_version;
      return Number(version.slice(2));
    });
  }

  /** Returns the node's UUID, unless the server has no use for the inventory. */
  postInventory(url: string, report: JsonObject): Promise<string | undefined> {
    return this.#persist('Sending the inventory', async () => {
      // With no version, which ironic-inspector and Ironic both take to mean "answer with the UUID".
      const answer = await this.#request(url, undefined, report);
      if (answer.status === 409 || answer.status >= 500) throw refusal(answer);
      if (answer.status >= 400) this.#options.log(`The inventory was refused: ${refusal(answer).message}`);
      return isObject(answer.body) && typeof answer.body.uuid === 'string' ? answer.body.uuid : undefined;
    });
  }

  /** `given` is the token from the CD, if there is one. */
  lookUp(macs: readonly Mac[], uuid: string | undefined, given: string | undefined): Promise<Identity> {
    const path = `/v1/lookup?addresses=${macs.join(',')}${uuid ? `&node_uuid=${uuid}` : ''}`;
    return this.#persist('Lookup', async () => {
      const { node, config } = parse(lookupAnswer, await this.#call(path, API_SINCE.tokens, 200), 'The answer');
      const token = given ?? config.agent_token;
      if (!token || token === MASK) throw new Error("an earlier lookup took this boot's token");
      return { uuid: node.uuid, token, heartbeatTimeoutMs: config.heartbeat_timeout * 1000 };
    });
  }

  async heartbeat(uuid: string, beat: JsonObject): Promise<void> {
    const version = beat.agent_verify_ca ? API_SINCE.certificates : API_SINCE.tokens;
    await this.#persist('A heartbeat', () => this.#call(`/v1/heartbeat/${uuid}`, version, 202, beat));
  }

  async #call(path: string, version: number | undefined, expected: number, json?: object): Promise<Json | undefined> {
    const answer = await this.#request(this.#options.apiUrl + path, version, json);
    if (answer.status !== expected) throw refusal(answer);
    return answer.body;
  }

  #request(url: string, version: number | undefined, json?: object): Promise<JsonAnswer> {
    const { signal, insecure } = this.#options;
    return requestJson(url, {
      method: json ? 'POST' : 'GET',
      headers: version ? { [VERSION_HEADER]: `1.${version}` } : {},
      json,
      timeoutMs: TIMEOUT_MS,
      signal,
      tls: { rejectUnauthorized: !insecure },
    });
  }

  async #persist<T>(doing: string, attempt: () => Promise<T>): Promise<T> {
    const { signal, log } = this.#options;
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
}
