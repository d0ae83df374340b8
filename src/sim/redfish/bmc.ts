/**
 * A simulated Redfish BMC on a free loopback port.
 *
 *     const bmc = await SimulatedRedfish.start({ vendor: 'dell', faults: { needsIfMatch: true } });
 *     bmc.driverInfo                   // redfish_address, redfish_username, redfish_password
 *     bmc.faults.pageSize = 1;         // faults.ts lists them; each can be switched at any time
 *     bmc.requests                     // all that it was sent, with the status of each answer
 *     bmc.system                       // .host (machine, boot, boots, nmis), .bios, .raid, .slots, .log, .secureBoot
 *     bmc.sessions, bmc.tasks, bmc.firmware, bmc.accounts, bmc.network
 *     bmc.intercept = (request) => ... // answers in its place, for any other fault
 *     await bmc.close();
 *
 * `systems: [{ machine }]` wires it to machines, `tls: { cert, key }` makes it HTTPS, and `firmwareImage` in
 * firmware.ts makes files that it will flash. Images and firmware are really fetched, so their URLs must answer.
 */
import { once } from 'node:events';
import type { IncomingMessage, Server, ServerResponse } from 'node:http';
import http from 'node:http';
import https from 'node:https';
import type { AddressInfo } from 'node:net';
import type { JsonObject } from '../../model/json.ts';
import { isObject, tryParseJson } from '../../model/json.ts';
import { messageOf } from '../../model/problem.ts';
import { MiB } from '../../model/size.ts';
import { newUuid } from '../../model/uuid.ts';
import { sleep } from '../../platform/clock.ts';
import { readBody } from '../../protocols/http.ts';
import type { Account } from './accounts.ts';
import { Accounts } from './accounts.ts';
import { addRegistries } from './bios.ts';
import type { Context } from './context.ts';
import { addEventService } from './events.ts';
import type { Faults } from './faults.ts';
import { checkPrecondition, distort, etagOf } from './faults.ts';
import { Firmware } from './firmware.ts';
import { Network } from './network.ts';
import type { Personality, Vendor } from './personalities.ts';
import { PERSONALITIES } from './personalities.ts';
import { SESSIONS, Sessions } from './sessions.ts';
import type { SystemOptions } from './system.ts';
import { SimulatedSystem } from './system.ts';
import { Tasks } from './tasks.ts';
import type { Reply, Request } from './tree.ts';
import { link, Refusal, ROOT, Tree } from './tree.ts';

interface RedfishOptions extends Partial<Account> {
  readonly vendor?: Vendor;
  /** By default one, wired to nothing. */
  readonly systems?: readonly SystemOptions[];
  /** On top of the vendor's own. */
  readonly faults?: Faults;
  readonly tls?: { readonly cert: string; readonly key: string };
  readonly sessionLimit?: number;
  /** How long a task runs. */
  readonly taskMs?: number;
  /** How long it drops connections for when it restarts. */
  readonly outageMs?: number;
}

type Recorded = Omit<Request, 'bytes'> & { status?: number };

const REQUESTS_KEPT = 5000;
const WRITES = { PATCH: 'patch', PUT: 'put', POST: 'post', DELETE: 'delete' } as const;

export class SimulatedRedfish {
  readonly tree = new Tree();
  readonly personality: Personality;
  readonly faults: Faults;
  /** The one that it started with. */
  readonly account: Account;
  readonly accounts: Accounts;
  readonly network: Network;
  readonly sessions: Sessions;
  readonly tasks: Tasks;
  readonly firmware: Firmware;
  readonly systems: readonly SimulatedSystem[];
  /** The first of them. */
  readonly system: SimulatedSystem;
  readonly requests: Recorded[] = [];
  restarts = 0;
  /** Sees each request first. If it gives a reply, that is the answer. */
  intercept: (request: Request) => Reply | undefined | Promise<Reply | undefined> = () => undefined;
  readonly #server: Server;
  readonly #closing = new AbortController();
  readonly #outageMs: number;
  #downUntil = 0;

  private constructor(options: RedfishOptions) {
    const { vendor = 'generic', username = 'admin', password = 'simulated', tls, systems = [] } = options;
    const { tree } = this;
    const personality = PERSONALITIES[vendor];
    this.personality = personality;
    this.faults = { ...personality.faults, ...options.faults };
    this.account = { username, password };
    this.#outageMs = options.outageMs ?? 200;
    const context: Context = {
      tree,
      personality,
      faults: this.faults,
      managerPath: `${ROOT}/Managers/${personality.managerId}`,
      signal: this.#closing.signal,
      restart: () => this.restart(),
    };
    this.accounts = new Accounts(context, this.account);
    const present = (pem: string): unknown =>
      this.#server instanceof https.Server && this.#server.setSecureContext({ cert: pem, key: pem });
    this.network = new Network(context, { moveTo: (address) => this.#moveTo(address), present }, tls?.cert);
    this.sessions = new Sessions(context, this.accounts, options.sessionLimit ?? 8);
    this.tasks = new Tasks(context, options.taskMs ?? 20);
    this.firmware = new Firmware(context, this.tasks);
    const [first = {}, ...others] = systems;
    this.system = new SimulatedSystem(context, this, first, 0);
    this.systems = [this.system, ...others.map((each, index) => new SimulatedSystem(context, this, each, index + 1))];
    tree.fixed(ROOT, 'ServiceRoot.v1_11_0', {
      Id: 'RootService',
      RedfishVersion: '1.13.0',
      UUID: newUuid(),
      Product: personality.managerModel,
      ...(personality.vendor && { Vendor: personality.vendor }),
      Oem: personality.oem ? { [personality.oem]: {} } : {},
      Systems: tree.collection(`${ROOT}/Systems`, 'ComputerSystem'),
      Chassis: tree.collection(`${ROOT}/Chassis`, 'Chassis'),
      Managers: tree.collection(`${ROOT}/Managers`, 'Manager'),
      Registries: addRegistries(context),
      EventService: addEventService(context),
      AccountService: this.accounts.link,
      CertificateService: this.network.certificateService,
      SessionService: this.sessions.link,
      Tasks: this.tasks.link,
      UpdateService: this.firmware.link,
      Links: { Sessions: link(SESSIONS) },
    });
    this.#server = (tls ? https.createServer(tls) : http.createServer()).on('request', (request, response) => {
      this.#serve(request, response).catch(() => response.destroy());
    });
  }

  static async start(options: RedfishOptions = {}): Promise<SimulatedRedfish> {
    const bmc = new SimulatedRedfish(options);
    await once(bmc.#server.listen(0, '127.0.0.1'), 'listening');
    return bmc;
  }

  get port(): number {
    return (this.#server.address() as AddressInfo).port;
  }

  get url(): string {
    return `${this.#server instanceof https.Server ? 'https' : 'http'}://${this.network.ipv4.Address}:${this.port}`;
  }

  /** What an operator would enrol it with. */
  get driverInfo(): JsonObject {
    const { username, password } = this.account;
    return { redfish_address: this.url, redfish_username: username, redfish_password: password };
  }

  restart(): void {
    this.restarts++;
    this.#downUntil = Date.now() + this.#outageMs;
    this.sessions.expire();
    this.tasks.restarted();
  }

  async close(): Promise<void> {
    this.#closing.abort();
    const closed = new Promise((resolve) => this.#server.close(resolve));
    this.#server.closeAllConnections();
    await closed;
  }

  /** As on a real one, the request that moves it gets no answer. */
  #moveTo(address: string): void {
    const { port } = this;
    this.#server.close().closeAllConnections();
    this.#server.listen(port, address);
  }

  async #serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    if (Date.now() < this.#downUntil) throw new Error('It is restarting.');
    const { method = 'GET', url: path = '', headers } = incoming;
    const bytes = await readBody(incoming, 256 * MiB);
    const json = headers['content-type']?.includes('json') ? tryParseJson(String(bytes)) : undefined;
    const recorded: Recorded = { method, path, headers, body: isObject(json) ? json : {} };
    if (this.requests.push(recorded) > REQUESTS_KEPT) this.requests.shift();

    const reply = await this.#answer({ ...recorded, bytes }).catch((error: unknown) =>
      error instanceof Refusal ? error.reply : new Refusal(500, 'InternalError', messageOf(error)).reply,
    );
    recorded.status = reply.status;
    if (this.faults.delayMs) await sleep(this.faults.delayMs, undefined, { signal: this.#closing.signal });
    const text = reply.body === undefined ? '' : JSON.stringify(reply.body);
    const content = text && { 'content-type': 'application/json', 'content-length': Buffer.byteLength(text) };
    response.writeHead(reply.status, { 'odata-version': '4.0', ...content, ...reply.headers }).end(text);
  }

  async #answer(request: Request): Promise<Reply> {
    const intercepted = await this.intercept(request);
    if (intercepted) return intercepted;
    const { tree, faults } = this;
    const { method, headers } = request;
    const { pathname, search, searchParams } = new URL(request.path, 'http://bmc');
    if (faults.redirects && !pathname.endsWith('/'))
      return { status: 308, headers: { location: `${pathname}/${search}` } };
    const path = decodeURIComponent(pathname);
    const resource = tree.find(path);
    if (resource !== tree.find(method === 'POST' ? SESSIONS : ROOT)) this.sessions.admit(request);
    if (!resource) throw new Refusal(404, 'ResourceMissingAtURI', `There is no resource at ${path}.`, path);

    const present = tree.render(path);
    const etag = etagOf(present ?? {}, this.personality.weakEtags ?? false, faults);
    if (present && (method === 'GET' || method === 'HEAD')) {
      this.systems.find((system) => system.path === present['@odata.id'])?.host.observed();
      const allow = Object.entries(WRITES).flatMap(([name, handler]) => (resource[handler] ? name : []));
      return {
        status: resource.status?.() ?? 200,
        headers: { allow: ['GET', 'HEAD', ...allow].join(', '), ...(!faults.etagInBodyOnly && { etag }) },
        body: distort({ ...present, '@odata.etag': etag }, Number(searchParams.get('$skip')), faults),
      };
    }
    const handler = method in WRITES && resource[WRITES[method as keyof typeof WRITES]];
    if (!handler) throw new Refusal(405, 'OperationNotAllowed', `${path} does not take ${method}.`);
    if (method === 'PATCH' || method === 'PUT') checkPrecondition(headers['if-match'], etag, faults);
    return (await handler(request)) ?? { status: 204 };
  }
}
