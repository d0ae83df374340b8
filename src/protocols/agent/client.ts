import type { RequestOptions } from 'node:https';
import type { TLSSocket } from 'node:tls';
import { createSecureContext } from 'node:tls';
import * as z from 'zod';
import type { Json, JsonObject } from '../../model/json.ts';
import { isObject, printable } from '../../model/json.ts';
import { jsonValue, parse } from '../../model/parse.ts';
import { upstream } from '../../model/problem.ts';
import type { StepKind } from '../../model/recipes.ts';
import { secretsIn, withoutSecrets } from '../../model/secrets.ts';
import { hostOf, withoutFinalSlashes } from '../../model/url.ts';
import { CheckingAgent } from '../checking-agent.ts';
import { requestJson, Unreachable } from '../http.ts';
import type { AgentStep, CommandResult } from './messages.ts';
import { agentStep, commandResult } from './messages.ts';

/** The certificate that the agent sent with its heartbeat, or else some CAs, this host's CAs, or anything. */
export type AgentTrust = { readonly certificate: string } | { readonly authorities: string[] } | boolean;

interface AgentEndpoint {
  readonly url: string;
  readonly token: string;
  readonly trust?: AgentTrust;
}

const TIMEOUT_MS = 60_000;

/** Long enough for calls in a row to share a handshake, and over before the next poll, when the machine may be gone. */
const IDLE_MS = 5000;

let pinned: CheckingAgent | undefined;

/** Its dates come from the machine's clock, which may be years out. It is this very certificate or it is not. */
function unlessPinned(socket: TLSSocket, { ca }: RequestOptions): Error | undefined {
  const [, base64 = ''] = /-----BEGIN CERTIFICATE-----([^-]+)/.exec(String(ca)) ?? [];
  const isSame = socket.getPeerX509Certificate()?.raw.equals(Buffer.from(base64, 'base64'));
  return isSame ? undefined : new Error("its certificate is not the agent's");
}

const commandList = z.object({ commands: z.array(commandResult) });

function tlsOptions(trust: AgentTrust): RequestOptions {
  if (typeof trust === 'boolean') return { rejectUnauthorized: trust };
  if ('authorities' in trust) return { ca: trust.authorities };
  pinned ??= new CheckingAgent(
    { keepAlive: true, timeout: IDLE_MS, secureContext: createSecureContext() },
    unlessPinned,
  );
  // Node keeps connections apart by their `ca`, so none is reused for the agent of another boot.
  return { agent: pinned, ca: trust.certificate };
}

/** The stock agent's errors may quote a command's arguments, so `sent` is searched for what must not be repeated. */
export function describeCommandError(error: Json | undefined, sent?: Json): string {
  const text = isObject(error) ? (error.details ?? error.message ?? error.faultstring ?? error) : error;
  const words = typeof text === 'string' ? text : JSON.stringify(text ?? 'no reason given');
  return printable(withoutSecrets(words, secretsIn(sent)));
}

/** Calls an agent, ours or the stock one. Throws Unreachable where trying again later may work. */
export class AgentClient {
  readonly #endpoint: AgentEndpoint;
  readonly #signal: AbortSignal | undefined;
  readonly #timeoutMs: number;

  constructor(endpoint: AgentEndpoint, signal: AbortSignal | undefined, timeoutMs: number = TIMEOUT_MS) {
    this.#endpoint = endpoint;
    this.#signal = signal;
    this.#timeoutMs = timeoutMs;
  }

  get host(): string {
    return hostOf(this.#endpoint.url);
  }

  /** Every command of this boot, oldest first. */
  async commands(): Promise<CommandResult[]> {
    return parse(commandList, await this.#request({}), "The agent's answer").commands;
  }

  async start(name: string, params: JsonObject): Promise<CommandResult> {
    return parse(commandResult, await this.#request({ wait: 'false' }, { name, params }), "The agent's answer");
  }

  /** Runs a quick command to its end. */
  async call(name: string, params: JsonObject): Promise<Json | undefined> {
    const done = parse(commandResult, await this.#request({ wait: 'true' }, { name, params }), "The agent's answer");
    if (done.command_status === 'SUCCEEDED') return done.command_result;
    throw upstream(`The agent failed ${name}: ${describeCommandError(done.command_error, params)}`);
  }

  async steps(kind: StepKind, params: JsonObject): Promise<{ steps: AgentStep[]; version: Json }> {
    const result = await this.call(`${kind}.get_${kind}_steps`, params);
    const { [`${kind}_steps`]: offered, hardware_manager_version = null } = parse(
      z.record(z.string(), jsonValue),
      result,
      "The agent's steps",
    );
    const byManager = parse(z.record(z.string(), z.array(agentStep)), offered, "The agent's steps");
    return { steps: Object.values(byManager).flat(), version: hardware_manager_version };
  }

  async #request(query: Record<string, string>, json?: JsonObject): Promise<Json | undefined> {
    const { url, token, trust = true } = this.#endpoint;
    const search = new URLSearchParams({ ...query, agent_token: token });
    const { status, body } = await requestJson(`${withoutFinalSlashes(url)}/v1/commands/?${search}`, {
      method: json ? 'POST' : 'GET',
      headers: { 'keep-alive': `timeout=${IDLE_MS / 1000}` },
      json,
      timeoutMs: this.#timeoutMs,
      signal: this.#signal,
      tls: url.startsWith('https:') ? tlsOptions(trust) : undefined,
    });
    if (status === 200) return body;
    // Older stock agents say so with a 500.
    if (status === 409 || /agent is busy/i.test(describeCommandError(body)))
      throw new Unreachable(`${url} is busy with another command`);
    throw upstream(`The agent at ${url} answered HTTP ${status}: ${describeCommandError(body, { ...json, token })}`);
  }
}
