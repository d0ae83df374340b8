/** The little of oVirt's REST API, version 4, that it takes to work a virtual machine's power and boot order. */
import type { IncomingMessage } from 'node:http';
import { request } from 'node:https';
import * as z from 'zod';
import type { Json } from '../../model/json.ts';
import { isObject, printable, tryParseJson } from '../../model/json.ts';
import { messageOf, Problem, upstream } from '../../model/problem.ts';
import { MiB } from '../../model/size.ts';
import { formatDuration } from '../../model/time.ts';
import type { JsonAnswer } from '../http.ts';
import { readBody } from '../http.ts';

export interface Engine {
  /** A host, with a port if it is not 443. */
  readonly address: string;
  readonly username: string;
  readonly password: string;
  /** The certificates to trust, in PEM, if not the usual ones. */
  readonly ca: string | undefined;
  readonly insecure: boolean;
}

const vmRecord = z.object({
  id: z.guid(),
  name: z.string(),
  status: z.string().default('unknown'),
  os: z
    .object({ boot: z.object({ devices: z.object({ device: z.array(z.string()).optional() }).optional() }).optional() })
    .optional(),
});
export type Vm = z.output<typeof vmRecord>;

type VmAction = 'start' | 'stop' | 'shutdown' | 'reboot';

/** The virtual machine is in no state for that just now. */
export class VmBusy extends Problem {}

const TIMEOUT_MS = 60_000;

function faultOf({ status, body }: JsonAnswer): string {
  const fault = isObject(body) && isObject(body.fault) ? body.fault : body;
  const text = isObject(fault) && (fault.detail ?? fault.reason ?? fault.error_description ?? fault.error);
  return typeof text === 'string'
    ? printable(text.replace(/^\[(.*)\]$/s, '$1'), 500).replace(/\.$/, '')
    : `HTTP ${status}`;
}

/** One user of one engine. It logs in once, and again when the engine has forgotten its token. */
export class OvirtClient {
  readonly #engine: Engine;
  readonly #name: string;
  #token: Promise<string> | undefined;

  constructor(engine: Engine) {
    this.#engine = engine;
    this.#name = `The oVirt engine at ${engine.address}`;
  }

  async find(name: string, signal?: AbortSignal): Promise<Vm> {
    const answer = await this.#call('GET', `vms?search=${encodeURIComponent(`name=${name}`)}`, undefined, signal);
    // A search ignores case and has wildcards, so it may find other machines too.
    const { vm = [] } = this.#read(z.object({ vm: z.array(vmRecord).optional() }), answer);
    const [found, another] = vm.filter((each) => each.name === name);
    if (another) throw upstream(`${this.#name} has several virtual machines named "${name}". Rename one.`);
    if (!found) throw upstream(`${this.#name} has no virtual machine named "${name}". Check ovirt_vm_name.`);
    return found;
  }

  async act({ id }: Vm, action: VmAction, signal?: AbortSignal): Promise<void> {
    await this.#call('POST', `vms/${id}/${action}`, {}, signal);
  }

  /** That of its next start: a change to a running machine is put off until then. */
  async bootOrder({ id }: Vm, signal?: AbortSignal): Promise<readonly string[]> {
    const answer = await this.#call('GET', `vms/${id}?next_run=true`, undefined, signal);
    return this.#read(vmRecord, answer).os?.boot?.devices?.device ?? [];
  }

  async setBootOrder({ id }: Vm, device: string[], signal?: AbortSignal): Promise<void> {
    await this.#call('PUT', `vms/${id}`, { os: { boot: { devices: { device } } } }, signal);
  }

  #read<T>(schema: z.ZodType<T>, body: Json | undefined): T {
    const { data, error } = schema.safeParse(body);
    if (error)
      throw upstream(`${this.#name} did not answer in the form of oVirt's API, version 4. Check ovirt_address.`);
    return data;
  }

  async #call(method: string, path: string, json: Json | undefined, signal?: AbortSignal): Promise<Json | undefined> {
    for (let fresh = false; ; fresh = true) {
      this.#token ??= this.#logIn();
      const token = this.#token;
      const forget = (): void => {
        if (this.#token === token) this.#token = undefined;
      };
      token.catch(forget);
      const headers = { authorization: `Bearer ${await token}`, version: '4', 'content-type': 'application/json' };
      const answer = await this.#send(method, `api/${path}`, headers, JSON.stringify(json), signal);
      if (answer.status < 300) return answer.body;
      if (answer.status === 401) forget();
      if (answer.status === 401 && !fresh) continue;
      const message = `${this.#name} refused: ${faultOf(answer)}.`;
      throw answer.status === 409 ? new VmBusy('upstream', message) : upstream(message);
    }
  }

  /** Many calls may wait for one login, so none of their signals can call it off. */
  async #logIn(): Promise<string> {
    const { username, password } = this.#engine;
    const form = new URLSearchParams({ grant_type: 'password', scope: 'ovirt-app-api', username, password });
    const headers = { 'content-type': 'application/x-www-form-urlencoded' };
    const answer = await this.#send('POST', 'sso/oauth/token', headers, String(form));
    const token = isObject(answer.body) && answer.body.access_token;
    if (typeof token === 'string') return token;
    const advice = isObject(answer.body)
      ? 'Check ovirt_password, and that ovirt_username has its domain, as in admin@internal or, with Keycloak, admin@ovirt@internalsso.'
      : 'Check ovirt_address.';
    throw upstream(`${this.#name} did not let "${username}" in: ${faultOf(answer)}. ${advice}`);
  }

  async #send(
    method: string,
    path: string,
    own: object,
    body: string | undefined,
    signal?: AbortSignal,
  ): Promise<JsonAnswer> {
    const { address, ca, insecure } = this.#engine;
    const headers = { accept: 'application/json', ...own };
    signal?.throwIfAborted();
    try {
      const response = await new Promise<IncomingMessage>((resolve, reject) => {
        const options = {
          method,
          headers,
          signal,
          ca,
          rejectUnauthorized: !insecure,
          timeout: TIMEOUT_MS,
          agent: false,
        };
        const sent = request(`https://${address}/ovirt-engine/${path}`, options, resolve).on('error', reject);
        sent.on('timeout', () => sent.destroy(new Error(`silent for ${formatDuration(TIMEOUT_MS)}`))).end(body);
      });
      return { status: response.statusCode ?? 0, body: tryParseJson(String(await readBody(response, 16 * MiB))) };
    } catch (error) {
      signal?.throwIfAborted();
      const advice = /certificate/i.test(messageOf(error))
        ? "Use a name that its certificate has, and name the engine's CA in ovirt_ca_file."
        : 'Check ovirt_address.';
      throw upstream(`${this.#name} cannot be reached (${messageOf(error)}). ${advice}`);
    }
  }
}
