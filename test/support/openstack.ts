/** A stand-in for Keystone, Glance, Swift, Neutron and Nova on one loopback port. test/lab/openstack has the real ones. */
import { createHash, createHmac, randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { listening } from './images.ts';

const SERVICE_PROJECT = 'id-of-service';
const domain = { id: 'default', name: 'Default' };
/** Small, so that every list has several pages. */
const PAGE = 2;

function page(items, query) {
  const from = items.findIndex(({ id }) => id === query.get('marker')) + 1;
  return { items: items.slice(from, from + PAGE), more: from + PAGE < items.length };
}

function keystone(cloud, { method, headers, body, query }) {
  if (method === 'GET') {
    const token = cloud.tokens.get(headers['x-subject-token']);
    if (token?.application_credential?.access_rules && !(headers['openstack-identity-access-rules'] >= 1)) return [404];
    return token && (query.has('allow_expired') || Date.parse(token.expires_at) > Date.now())
      ? [200, { token }]
      : [404];
  }
  if (body.auth.identity.password?.user.password !== cloud.password) return [401];
  const types = {
    image: 'glance',
    network: 'neutron',
    compute: 'nova/v2.1',
    'object-store': `swift/v1/AUTH_${SERVICE_PROJECT}`,
  };
  const catalog = Object.entries(types).map(([type, path]) => ({
    type,
    endpoints: [
      { interface: 'public', region_id: 'one', url: `${cloud.url}/public` },
      { interface: 'internal', region_id: 'one', url: `${cloud.url}/${path}` },
    ],
  }));
  const id = cloud.issue('ironic', ['admin', 'service'], 'service', { catalog });
  return [201, { token: cloud.tokens.get(id) }, { 'x-subject-token': id }];
}

function glance(cloud, { path, query }) {
  const [, , , id, part, member] = path;
  if (!id) {
    const { items, more } = page(
      cloud.images.filter(({ name }) => `eq:${name}` === query.get('name')),
      query,
    );
    return [200, { images: items, ...(more && { next: '/elsewhere' }) }];
  }
  const image = cloud.images.find((each) => each.id === id);
  if (!image || (member && !image.members?.includes(member))) return [404];
  return [200, part === 'file' ? image.bytes : member ? { status: image.member_status ?? 'accepted' } : image];
}

function swift(cloud, { path, query }) {
  if (path.length === 3) return [204, undefined, { 'x-account-meta-temp-url-key': cloud.swiftKey }];
  const signed = `GET\n${query.get('temp_url_expires')}\n/${path.slice(1).join('/')}`;
  const isGood = query.get('temp_url_sig') === createHmac('sha256', cloud.swiftKey).update(signed).digest('hex');
  return isGood ? [200, cloud.images.find(({ id }) => id === path.at(-1)).bytes] : [401];
}

const refusal = (status, message) => [status, { NeutronError: { message } }];

function neutron(cloud, { method, path: [, , kind, id], query, body }) {
  const all = cloud[kind];
  if (method === 'GET' && !id) {
    const keys = [...query.keys()].filter((key) => !['marker', 'limit'].includes(key));
    const { items, more } = page(
      all.filter((each) => keys.every((key) => query.getAll(key).includes(each[key]))),
      query,
    );
    return [200, { [kind]: items, [`${kind}_links`]: more ? [{ rel: 'next', href: '/elsewhere' }] : [] }];
  }
  const port = id ? all.find((each) => each.id === id) : cloud.blankPort();
  if (!port) return refusal(404, `Port ${id} could not be found.`);
  if (method === 'GET') return [200, { port: { ...port, status: cloud.statusOf(port) } }];
  if (method === 'DELETE') return all.splice(all.indexOf(port), 1) && [204];

  const { extra_dhcp_opts: options = [], ...change } = body.port;
  const after = { ...port, ...change };
  after.mac_address ??= cloud.blankPort().mac_address;
  if (after.mac_address !== port.mac_address && port['binding:vif_type'] === 'other')
    return refusal(409, 'Port is bound.');
  if (
    all.some((each) => each !== port && each.network_id === after.network_id && each.mac_address === after.mac_address)
  )
    return refusal(409, `The mac address ${after.mac_address} is in use.`);
  const kept = port.extra_dhcp_opts.filter((old) => !options.some(({ opt_name }) => opt_name === old.opt_name));
  Object.assign(port, after, {
    extra_dhcp_opts: [...kept, ...options.filter(({ opt_value }) => opt_value !== null)],
    'binding:vif_type': after['binding:host_id'] ? (cloud.binds ? 'other' : 'binding_failed') : 'unbound',
  });
  if (!id) all.push(port);
  const bound = all.filter((each) => each['binding:host_id']);
  cloud.wasBridged ||= new Set(bound.map(({ device_owner }) => device_owner)).size > 1;
  return [id ? 200 : 201, { port }];
}

function nova(cloud, { path, body, headers }) {
  if (!/^nova\/v2\.1(\/id-of-service)?\/os-server-external-events$/.test(path.join('/'))) return [404];
  if (headers['openstack-api-version'] !== 'compute 2.76') return [400];
  cloud.events.push(...body.events);
  return [200, { events: body.events.map((event) => ({ ...event, code: 200 })) }];
}

export async function standInCloud() {
  let macs = 0;
  const cloud = {
    ...{ url: '', tokens: new Map(), images: [], ports: [], networks: [], events: [], requests: [] },
    ...{ password: 'password', swiftKey: 'key of the account', binds: true, wasBridged: false, lifeMs: 3_600_000 },
    /** Given `METHOD /path`, may return a status, `silence`, or `lost` to do the work and drop the answer. */
    fault: undefined,
    /** As with the real one, the answer to a change still says DOWN. */
    statusOf: (port) => (port['binding:vif_type'] === 'other' ? 'ACTIVE' : 'DOWN'),
    count: (pattern) => cloud.requests.filter((line) => pattern.test(line)).length,
    /** `project` is a name, or `null` for system scope. */
    issue(name, roles, project, more = {}) {
      const id = randomUUID();
      cloud.tokens.set(id, {
        issued_at: new Date().toISOString(),
        expires_at: new Date(Date.now() + cloud.lifeMs).toISOString(),
        user: { id: `id-of-${name}`, name, domain },
        roles: roles.map((role) => ({ name: role })),
        ...(project ? { project: { id: `id-of-${project}`, name: project, domain } } : { system: { all: true } }),
        ...more,
      });
      return id;
    },
    addImage(content, fields = {}) {
      const bytes = Buffer.from(content);
      const hash = (algorithm) => createHash(algorithm).update(bytes).digest('hex');
      const image = {
        ...{ id: randomUUID(), name: null, status: 'active', visibility: 'public', owner: 'id-of-admin' },
        ...{
          disk_format: 'raw',
          checksum: hash('md5'),
          os_hash_algo: 'sha512',
          os_hash_value: hash('sha512'),
          ...fields,
        },
      };
      cloud.images.push(Object.defineProperty(image, 'bytes', { value: bytes, writable: true }));
      return image;
    },
    addNetwork(name, project_id = SERVICE_PROJECT) {
      cloud.networks.push({ id: randomUUID(), name, project_id, 'provider:physical_network': 'physnet1' });
      return cloud.networks.at(-1).id;
    },
    blankPort: () => ({
      ...{ id: randomUUID(), mac_address: `fa:16:3e:00:00:${(++macs % 256).toString(16).padStart(2, '0')}` },
      ...{ project_id: SERVICE_PROJECT, device_owner: '', device_id: '', description: '', extra_dhcp_opts: [] },
      ...{ 'binding:host_id': '', 'binding:vif_type': 'unbound', 'binding:profile': {}, status: 'DOWN' },
    }),
    addPort(network_id, fields = {}) {
      cloud.ports.push({ ...cloud.blankPort(), network_id, project_id: 'id-of-alpha', ...fields });
      return cloud.ports.at(-1);
    },
    /** The settings that lead to it. */
    settings: (...sections) =>
      Object.fromEntries(
        sections.flatMap((section) => {
          const login = {
            auth_url: `${cloud.url}/keystone`,
            username: 'ironic',
            password: cloud.password,
            project_name: 'service',
          };
          const strategy = section === 'keystone_authtoken' ? [['DEFAULT.auth_strategy', 'keystone']] : [];
          return [...strategy, ...Object.entries(login).map(([key, value]) => [`${section}.${key}`, value])];
        }),
      ),
  };

  const server = createServer(async (request, response) => {
    const { method, headers } = request;
    const { pathname, searchParams: query } = new URL(request.url, cloud.url);
    const path = pathname.split('/').slice(1);
    const body = headers['content-length'] > 0 ? await json(request) : undefined;
    cloud.requests.push(`${method} ${pathname}`);
    const fault = cloud.fault?.(`${method} ${pathname}`);
    if (fault === 'silence') return;
    if (typeof fault === 'number') return void response.writeHead(fault).end();
    const isOpen = (path[0] === 'keystone' && method === 'POST') || query.has('temp_url_sig');
    const service = { keystone, glance, swift, neutron, nova }[path[0]] ?? (() => [404]);
    const [status, answer, more] =
      isOpen || cloud.tokens.has(headers['x-auth-token'])
        ? service(cloud, { method, headers, path, query, body })
        : [401];
    if (fault === 'lost') return void response.destroy();
    const bytes = Buffer.isBuffer(answer) ? answer : Buffer.from(JSON.stringify(answer) ?? '');
    response.writeHead(status, { ...more, 'content-length': bytes.length }).end(bytes);
  });
  cloud.url = await listening(server);
  return cloud;
}

export const withToken = (token) => ({ 'x-auth-token': token });

export const MACS = ['52:54:00:00:00:01', '52:54:00:00:00:02', '52:54:00:00:00:03'];
export const LINKS = MACS.map((_, at) => ({ switch_id: '02:00:00:00:00:01', port_id: `Eth1/${at + 1}` }));

/** A Neutron with a network for each kind of work and one for a tenant, and the settings that name them. */
export async function standInNeutron() {
  const cloud = await standInCloud();
  const works = ['provisioning', 'cleaning', 'inspection', 'rescuing'];
  for (const name of works) cloud.addNetwork(name);
  const tenant = cloud.addNetwork('tenant');
  const nameOf = (port) => cloud.networks.find(({ id }) => id === port.network_id).name;
  return {
    cloud,
    tenant,
    settings: {
      ...cloud.settings('neutron'),
      ...Object.fromEntries(works.map((name) => [`neutron.${name}_network`, name])),
    },
    /** The networks of the ports that are bound. */
    now: () =>
      cloud.ports
        .filter((port) => port['binding:host_id'])
        .map(nameOf)
        .join(' '),
  };
}

/** The node `n`, with a port for each of `ports`. Only the first boots. */
export async function neutronNode(server, fields = {}, ports = [{}]) {
  const { uuid } = await server.enrol({ name: 'n', network_interface: 'neutron', ...fields });
  for (const [at, more] of ports.entries()) {
    const port = { node_uuid: uuid, address: MACS[at], local_link_connection: LINKS[at], pxe_enabled: at === 0 };
    await server.ok('POST', '/v1/ports', { ...port, ...more });
  }
  return uuid;
}
