/**
 * A stand-in for Triton's CNAPI, NAPI and SAPI, written after their documentation and source. Like them it pages at
 * 1,000, refuses parameters that it does not know, takes each MAC once, and makes a new NIC for every POST without one.
 */
import { randomBytes, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { formatIpv4, parseIpv4 } from '../../src/model/ipv4.ts';

// biome-ignore lint/suspicious/noExplicitAny: the records are whatever the callers send.
type Doc = Record<string, any>;
type Handler = (given: Doc, ...inPath: string[]) => unknown;

/** `lose`: the call is carried out, and its answer never sent. `drop`: neither. A number is a status to fail with. */
type Fault = 'lose' | 'drop' | number | undefined;

export const ADMIN = '930896af-bf8c-48d4-885c-6573a94b1853';

class Refused extends Error {
  readonly status: number;
  readonly code: string;

  constructor(status: number, code: string, message: string) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

function refuse(message: string, status = 422, code = 'InvalidParameters'): never {
  throw new Refused(status, code, message);
}

const must = <T>(found: T | undefined): T => found ?? refuse('not found', 404, 'ResourceNotFound');

function only(given: Doc, allowed: string): void {
  for (const key of Object.keys(given)) if (!allowed.split(' ').includes(key)) refuse(`Unknown parameter ${key}`);
}

function page(all: Iterable<Doc>, { limit = 1000, offset = 0, ...filters }: Doc, allowed = ''): Doc[] {
  only(filters, allowed);
  if (limit > 1000) refuse('limit must be in the range 1-1000');
  const matching = [...all].filter((each) => Object.entries(filters).every(([key, value]) => each[key] === value));
  return matching.slice(Number(offset), Number(offset) + Number(limit));
}

const withColons = (mac: string): string =>
  /^\w{12}$/.test(mac) ? mac.replace(/..(?!$)/g, '$&:') : refuse('invalid MAC');

export class StandInTriton {
  readonly servers = new Map<string, Doc>();
  readonly tags = new Set(['admin', 'external']);
  readonly networks = new Map<string, Doc>();
  readonly nics = new Map<string, Doc>();
  readonly aggregations = new Map<string, Doc>();
  /** By network and then by address. */
  readonly ips = new Map<string, Map<string, Doc>>();
  readonly services: Doc[] = [];
  readonly instances: Doc[] = [];
  readonly sdc: Doc;
  /** The master's applications, which the stand-ins of other zones may share. */
  master: Doc[] = [];
  readonly writes: string[] = [];
  mostAtOnce = 0;
  latencyMs = 0;
  fault: (call: string, given: Doc) => Fault = () => undefined;
  execute: (server: string, script: string) => Promise<string> = async () => refuse('no agent', 500, 'InternalError');
  #atOnce = 0;
  readonly #http = createServer();

  constructor(zone = 'east1', admin = '10.1.0') {
    const metadata = { datacenter_name: zone, ufds_admin_uuid: ADMIN, fabric_cfg: {} };
    this.sdc = { uuid: randomUUID(), name: 'sdc', metadata };
    this.addNetwork({
      name: 'admin',
      nic_tag: 'admin',
      vlan_id: 0,
      subnet: `${admin}.0/24`,
      provision_start_ip: `${admin}.10`,
      provision_end_ip: `${admin}.250`,
    });
  }

  network(name: string): Doc {
    return must([...this.networks.values()].find((each) => each.name === name));
  }

  vnics(name = 'manta'): Doc[] {
    const { uuid } = this.network(name);
    return [...this.nics.values()].filter((nic) => nic.network_uuid === uuid && nic.belongs_to_type === 'server');
  }

  addNetwork(given: Doc): Doc {
    only(given, 'name nic_tag vlan_id subnet provision_start_ip provision_end_ip gateway resolvers routes owner_uuids');
    if (!this.tags.has(given.nic_tag)) refuse('nic tag does not exist');
    if ([...this.networks.values()].some(({ name }) => name === given.name)) refuse('name already exists');
    const network = { uuid: randomUUID(), resolvers: [], ...given };
    this.networks.set(network.uuid, network);
    this.ips.set(network.uuid, new Map());
    return network;
  }

  /** With two NICs, of which the second has `tags`. */
  addServer(hostname: string, role?: string, tags: string[] = []): Doc {
    const uuid = randomUUID();
    const devices = [['admin'], tags].map((nic_tags_provided, index) => {
      const mac = withColons(`90b80${index}${this.servers.size.toString(16).padStart(6, '0')}`);
      this.nics.set(mac, { mac, belongs_to_uuid: uuid, belongs_to_type: 'server', nic_tags_provided });
      for (const tag of nic_tags_provided) this.tags.add(tag);
      return [`ixgbe${index}`, { 'MAC Address': mac, 'NIC Names': [...nic_tags_provided] }];
    });
    const sysinfo = { 'Network Interfaces': Object.fromEntries(devices), 'Virtual Network Interfaces': {} };
    const server = { uuid, hostname, setup: true, headnode: false, traits: role ? { manta_role: role } : {}, sysinfo };
    this.servers.set(uuid, server);
    return server;
  }

  addNic(given: Doc): Doc {
    only(given, 'mac ip belongs_to_uuid belongs_to_type network_uuid owner_uuid reserved cn_uuid');
    const { mac = withColons(`90b8d0${randomBytes(3).toString('hex')}`), reserved = false, belongs_to_uuid } = given;
    const network = this.networks.get(given.network_uuid) ?? refuse('network does not exist');
    if (given.owner_uuid !== ADMIN && !network.owner_uuids?.includes(given.owner_uuid))
      refuse('owner cannot provision');
    const ips = must(this.ips.get(network.uuid));
    let ip = given.ip;
    for (let next = Number(parseIpv4(network.provision_start_ip)); !ip; next++) {
      if (next > Number(parseIpv4(network.provision_end_ip))) refuse('no more free IPs', 507, 'SubnetFull');
      const record = ips.get(formatIpv4(next));
      if (!record?.reserved && !record?.belongs_to_uuid) ip = formatIpv4(next);
    }
    if (this.nics.has(mac)) refuse('mac already exists');
    if (ips.get(ip)?.belongs_to_uuid) refuse('ip is in use');
    ips.set(ip, { ip, reserved, belongs_to_uuid });
    this.nics.set(mac, { ...given, mac, ip });
    return must(this.nics.get(mac));
  }

  /** What boot-time networking does. */
  reboot({ uuid, sysinfo }: Doc): void {
    const own = [...this.nics.values()].filter((nic) => nic.belongs_to_uuid === uuid && nic.ip);
    const live = own.map(({ mac, ip }, index) => [`vnic${index}`, { 'MAC Address': mac, ip4addr: ip }]);
    sysinfo['Virtual Network Interfaces'] = Object.fromEntries(live);
    for (const { name, belongs_to_uuid, macs, nic_tags_provided } of this.aggregations.values())
      if (belongs_to_uuid === uuid)
        sysinfo['Network Interfaces'][name] = { 'MAC Address': macs[0], 'NIC Names': nic_tags_provided };
  }

  readonly #routes: Record<string, Handler> = {
    'GET /cnapi/servers': ({ setup, extras, ...rest }) =>
      page(
        [...this.servers.values()].filter((each) => !setup || each.setup),
        rest,
      ).map((each) => (extras === 'sysinfo' ? each : { ...each, sysinfo: undefined })),
    'GET /cnapi/servers/*': (_, uuid) => must(this.servers.get(uuid)),
    'POST /cnapi/servers/*': (given, uuid) => {
      only(given, 'traits');
      must(this.servers.get(uuid)).traits = given.traits;
    },
    'PUT /cnapi/servers/*/nics': ({ action, nics }, uuid) => {
      const devices: Doc[] = Object.values(must(this.servers.get(uuid)).sysinfo['Network Interfaces']);
      for (const { mac, nic_tags_provided: tags } of nics) {
        const nic = must(this.nics.get(mac));
        if (!tags.every((tag: string) => this.tags.has(tag))) refuse('nic tag does not exist', 500, 'InternalError');
        const others = nic.nic_tags_provided.filter((tag: string) => !tags.includes(tag));
        nic.nic_tags_provided = action === 'update' ? [...others, ...tags] : others;
        must(devices.find((device) => device['MAC Address'] === mac))['NIC Names'] = nic.nic_tags_provided;
      }
      return { job_uuid: randomUUID() };
    },
    'POST /cnapi/servers/*/execute': ({ script }, uuid) => this.execute(must(this.servers.get(uuid)).hostname, script),

    'GET /napi/nic_tags': (query) =>
      page(
        [...this.tags].map((name) => ({ name })),
        query,
      ),
    'GET /napi/nic_tags/*': (_, name) => must(this.tags.has(name) ? { name } : undefined),
    'POST /napi/nic_tags': ({ name }) =>
      this.tags.has(name) ? refuse('name already exists') : this.tags.add(name) && { name },
    'GET /napi/networks': (query) => page(this.networks.values(), query, 'name'),
    'POST /napi/networks': (given) => this.addNetwork(given),
    'PUT /napi/networks/*': (given, uuid) => {
      only(given, 'provision_start_ip provision_end_ip gateway resolvers routes owner_uuids');
      return Object.assign(must(this.networks.get(uuid)), given);
    },
    'GET /napi/networks/*/ips': (query, uuid) => page(must(this.ips.get(uuid)).values(), query),
    'GET /napi/networks/*/ips/*': (_, uuid, ip) =>
      must(this.ips.get(uuid)).get(ip) ?? { ip, reserved: false, free: true },
    'PUT /napi/networks/*/ips/*': ({ free, ...given }, uuid, ip) => {
      const ips = must(this.ips.get(uuid));
      if (free) ips.delete(ip);
      else ips.set(ip, { ip, ...ips.get(ip), ...given });
      return { ip };
    },
    'GET /napi/nics': (query) => page(this.nics.values(), query, 'belongs_to_type network_uuid'),
    'GET /napi/nics/*': (_, mac) => must(this.nics.get(withColons(mac))),
    'POST /napi/nics': (given) => this.addNic(given),
    'DELETE /napi/nics/*': (_, text) => {
      const { mac, ip, network_uuid } = must(this.nics.get(withColons(text)));
      this.nics.delete(mac);
      delete this.ips.get(network_uuid)?.get(ip)?.belongs_to_uuid;
    },
    'GET /napi/aggregations': (query) => page(this.aggregations.values(), query),
    'PUT /napi/aggregations/*': (given, id) => Object.assign(must(this.aggregations.get(id)), given),

    'GET /sapi/applications': ({ name, include_master }) =>
      [this.sdc, ...(include_master ? this.master : [])].filter((each) => each.name === name),
    'POST /sapi/applications': (given) => {
      if (!given.master || !given.owner_uuid)
        refuse('the stand-in keeps only master applications', 409, 'MissingParameter');
      if (this.master.some(({ uuid }) => uuid === given.uuid)) refuse('it exists', 500, 'InternalError');
      this.master.push({ uuid: randomUUID(), ...given });
      return given;
    },
    'PUT /sapi/applications/*': ({ action, metadata }, uuid) => {
      const application = must(this.master.find((each) => each.uuid === uuid));
      if (action === 'update') Object.assign(application.metadata, metadata);
      else for (const key of Object.keys(metadata)) delete application.metadata[key];
      return application;
    },
    'GET /sapi/services': ({ include_master }) => (include_master ? this.services : []),
    'GET /sapi/instances': ({ service_uuid, include_master }) =>
      this.instances.filter((each) => include_master && each.service_uuid === service_uuid),
  };

  async #answer(call: string, given: Doc): Promise<[status: number, body: unknown]> {
    for (const [pattern, handle] of Object.entries(this.#routes)) {
      const inPath = new RegExp(`^${pattern.replaceAll('*', '([^/]+)')}$`).exec(call)?.slice(1);
      if (!inPath) continue;
      try {
        const body = await handle(given, ...inPath);
        return [body === undefined ? 204 : 200, body];
      } catch (error) {
        if (!(error instanceof Refused)) throw error;
        return [error.status, { code: error.code, message: error.message }];
      }
    }
    return [404, { code: 'ResourceNotFound', message: `${call} does not exist` }];
  }

  /** Returns the settings that point Rackwake at it. */
  async listen(): Promise<Record<string, string>> {
    this.#http.on('request', async (request, response) => {
      const { pathname, searchParams } = new URL(request.url ?? '', 'http://localhost');
      const call = `${request.method} ${pathname}`;
      const given =
        Number(request.headers['content-length']) > 0
          ? ((await json(request)) as Doc)
          : Object.fromEntries(searchParams);
      if (request.method !== 'GET') this.writes.push(call);
      this.mostAtOnce = Math.max(this.mostAtOnce, ++this.#atOnce);
      if (this.latencyMs > 0) await sleep(this.latencyMs);
      const fault = this.fault(call, given);
      const isCarriedOut = fault === undefined || fault === 'lose';
      const [status, body] = isCarriedOut ? await this.#answer(call, given) : [Number(fault), { message: 'injected' }];
      this.#atOnce--;
      if (typeof fault === 'string') response.destroy();
      else response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    });
    await once(this.#http.listen(0, '127.0.0.1'), 'listening');
    const base = `http://127.0.0.1:${(this.#http.address() as AddressInfo).port}`;
    const urls = ['cnapi', 'napi', 'sapi'].map((name) => [`triton.${name}_url`, `${base}/${name}`]);
    return { 'networking.backend': 'triton', ...Object.fromEntries(urls) };
  }

  close(): void {
    this.#http.close().closeAllConnections();
  }
}
