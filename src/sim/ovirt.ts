/** A stand-in for an oVirt engine, with as much of its REST API as working a machine's power takes. */
import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import type { Server } from 'node:https';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import * as z from 'zod';
import type { JsonObject } from '../model/json.ts';
import { tryParseJson } from '../model/json.ts';
import { MiB } from '../model/size.ts';
import { newUuid } from '../model/uuid.ts';
import { newToken } from '../platform/vault.ts';
import { readBody } from '../protocols/http.ts';
import type { Chassis } from './bmc.ts';

interface OvirtOptions {
  readonly username: string;
  readonly password: string;
  readonly tls: { readonly cert: string; readonly key: string };
}

interface SimulatedVm {
  readonly id: string;
  readonly name: string;
  readonly chassis: Chassis;
  /** What it last started with, and what it will next start with. */
  bootOrder: string[];
  nextBootOrder: string[];
  /** Shown in place of "up" or "down". */
  status?: string | undefined;
  /** It turns down this many actions, as one that is locked does. */
  refusals: number;
}

type Answer = readonly [status: number, body: JsonObject];

const failed = (status: number, detail: string): Answer => [
  status,
  { reason: 'Operation Failed', detail: `[${detail}]` },
];

const bootChange = z.object({
  os: z.object({ boot: z.object({ devices: z.object({ device: z.array(z.enum(['hd', 'network', 'cdrom'])) }) }) }),
});

function render({ id, name, chassis, status, bootOrder, nextBootOrder }: SimulatedVm, nextRun = false): JsonObject {
  return {
    id,
    name,
    href: `/ovirt-engine/api/vms/${id}`,
    status: status ?? (chassis.on ? 'up' : 'down'),
    os: { boot: { devices: { device: nextRun || !chassis.on ? nextBootOrder : bootOrder } } },
  };
}

function act(vm: SimulatedVm, action: string): Answer {
  const { chassis } = vm;
  if (vm.refusals > 0) {
    vm.refusals--;
    return failed(409, `Cannot ${action} VM. Related operation is currently in progress. Please try again later.`);
  }
  if (chassis.on === (action === 'start'))
    return failed(409, `Cannot ${action} VM. VM is ${chassis.on ? '' : 'not '}running.`);
  vm.status = undefined;
  if (chassis.on) chassis.powerOff();
  if (action === 'start' || action === 'reboot') {
    vm.bootOrder = vm.nextBootOrder;
    chassis.powerOn(vm.bootOrder[0] === 'network' ? 'pxe' : vm.bootOrder[0] === 'cdrom' ? 'cdrom' : 'disk');
  }
  return [200, { status: 'complete' }];
}

export class SimulatedOvirt {
  /** Empty it to end every login. */
  readonly tokens = new Set<string>();
  readonly #vms: SimulatedVm[] = [];
  readonly #options: OvirtOptions;
  readonly #server: Server;

  private constructor(options: OvirtOptions) {
    this.#options = options;
    this.#server = createServer({ cert: options.tls.cert, key: options.tls.key }, (request, response) => {
      this.#answer(request).then(
        ([status, body]) =>
          response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body)),
        () => response.destroy(),
      );
    });
  }

  /** On a free loopback port. */
  static async start(options: OvirtOptions): Promise<SimulatedOvirt> {
    const engine = new SimulatedOvirt(options);
    await once(engine.#server.listen(0, '127.0.0.1'), 'listening');
    return engine;
  }

  /** For `ovirt_address`. */
  get address(): string {
    return `127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  add(name: string, chassis: Chassis, id: string = newUuid()): SimulatedVm {
    const vm = { id, name, chassis, bootOrder: ['hd'], nextBootOrder: ['hd'], refusals: 0 };
    this.#vms.push(vm);
    return vm;
  }

  async close(): Promise<void> {
    this.#server.close().closeAllConnections();
    await once(this.#server, 'close');
  }

  async #answer(request: IncomingMessage): Promise<Answer> {
    const { method, headers } = request;
    const { pathname, searchParams } = new URL(request.url ?? '', 'https://engine');
    const body = String(await readBody(request, MiB));
    if (headers.accept !== 'application/json') return failed(406, 'This stand-in speaks only JSON.');
    if (method === 'POST' && pathname === '/ovirt-engine/sso/oauth/token')
      return this.#logIn(new URLSearchParams(body));
    if (!this.tokens.has(headers.authorization?.replace('Bearer ', '') ?? '')) return [401, {}];
    if (method === 'GET' && pathname === '/ovirt-engine/api/vms') {
      const wanted = searchParams.get('search')?.replace('name=', '').toLowerCase();
      const found = this.#vms.filter(({ name }) => name.toLowerCase() === (wanted ?? name.toLowerCase()));
      return [200, found.length > 0 ? { vm: found.map((vm) => render(vm)) } : {}];
    }
    const [, id, action] =
      /^\/ovirt-engine\/api\/vms\/([\w-]+)(?:\/(start|stop|shutdown|reboot))?$/.exec(pathname) ?? [];
    const vm = this.#vms.find((each) => each.id === id);
    if (!vm) return failed(404, 'Entity not found');
    if (action) return method === 'POST' && body ? act(vm, action) : failed(400, 'An action is posted, with a body.');
    if (method === 'GET') return [200, render(vm, searchParams.get('next_run') === 'true')];
    const change = bootChange.safeParse(tryParseJson(body)).data;
    if (method !== 'PUT' || !change) return failed(400, 'This stand-in can change only the boot order.');
    vm.nextBootOrder = change.os.boot.devices.device;
    return [200, render(vm)];
  }

  #logIn(form: URLSearchParams): Answer {
    const { username, password } = this.#options;
    const expected = { grant_type: 'password', scope: 'ovirt-app-api', username, password };
    if (Object.entries(expected).some(([key, value]) => form.get(key) !== value)) {
      return [
        400,
        { error: 'access_denied', error_description: 'Cannot authenticate user: Invalid user credentials.' },
      ];
    }
    const token = newToken();
    this.tokens.add(token);
    return [200, { access_token: token, token_type: 'bearer', scope: 'ovirt-app-api' }];
  }
}
