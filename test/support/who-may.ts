/**
 * Who may call each route under the default policy. It is not derived from that policy, so it checks the rules and the
 * routes' use of it together. A new route needs a line here.
 *
 * The four words are for system scope, the owner's project, the lessee's and a stranger's. Each is the lowest role
 * that is let in, or `no` (403), or `hidden` (as if the record did not exist). Roles too low get 403.
 */
const everyone = 'reader reader reader reader';
const readers = 'reader reader reader hidden';
const ownerReaders = 'reader reader no hidden';
const members = 'member member member hidden';
const deployers = 'member member manager hidden';
const ownerMembers = 'member member no hidden';
const ownerManagers = 'member manager no hidden';
const systemReaders = 'reader no no no';
const systemMembers = 'member no no no';
const systemAdmins = 'admin no no no';

export const NO_LOGIN = 'public';

const PATCH = [{ op: 'add', path: '/extra/a', value: 1 }];
const STEP = { interface: 'deploy', step: 'erase_devices', args: {} };
const MAC = '52:54:00:00:00:01';

let count = 0;
const unique = () => `CUSTOM_${++count}`;
const newMac = () => `52:54:01:00:${(++count + 0x10000).toString(16).replace(/.(..)(..)/, '$1:$2')}`;

/** For each kind of record that a path can name: where one is made, and from what. */
export const RECORDS = {
  node: ['/v1/nodes', () => ({ driver: 'fake-hardware' })],
  port: ['/v1/ports', (node_uuid) => ({ node_uuid, address: newMac() })],
  portgroup: ['/v1/portgroups', (node_uuid) => ({ node_uuid })],
  volume_connector: ['/v1/volume/connectors', (node_uuid) => ({ node_uuid, type: 'iqn', connector_id: unique() })],
  volume_target: [
    '/v1/volume/targets',
    (node_uuid) => ({ node_uuid, volume_type: 'iscsi', volume_id: 'a', boot_index: ++count }),
  ],
  chassis: ['/v1/chassis', () => ({})],
  allocation: ['/v1/allocations', () => ({ resource_class: 'none' })],
  deploy_template: ['/v1/deploy_templates', () => ({ name: unique(), steps: [{ ...STEP, priority: 1 }] })],
  runbook: ['/v1/runbooks', () => ({ name: unique(), steps: [{ ...STEP, order: 1 }] })],
  inspection_rule: ['/v1/inspection_rules', () => ({ actions: [{ op: 'log', args: ['a'] }] })],
  token: ['/api/tokens', () => ({ name: unique(), roles: ['reader'] })],
};

const each = (routes, ...entry) => Object.fromEntries(routes.map((route) => [route, entry]));
const passthru = (path, who) =>
  each(
    ['GET', 'POST', 'PUT', 'PATCH', 'DELETE'].map((method) => `${method} ${path}`),
    who,
  );

const crud = (kind, { list, create, show, update, remove }) => ({
  [`GET ${RECORDS[kind][0]}`]: [list],
  [`POST ${RECORDS[kind][0]}`]: [create, RECORDS[kind][1]],
  [`GET ${RECORDS[kind][0]}/:${kind}`]: [show],
  [`PATCH ${RECORDS[kind][0]}/:${kind}`]: [update, kind === 'inspection_rule' ? [] : PATCH],
  [`DELETE ${RECORDS[kind][0]}/:${kind}`]: [remove],
});

const ofPorts = {
  list: everyone,
  create: 'admin manager no no',
  show: readers,
  update: ownerManagers,
  remove: 'admin manager no hidden',
};
const ofVolumes = {
  list: everyone,
  create: 'member manager manager no',
  show: readers,
  update: deployers,
  remove: 'member manager manager hidden',
};
const ofSystem = {
  list: systemReaders,
  create: systemAdmins,
  show: systemReaders,
  update: systemAdmins,
  remove: systemAdmins,
};
const runbookReaders = 'reader reader hidden hidden';
const runbookWriters = 'member manager hidden hidden';

const NODE = '/v1/nodes/:node';
const gets = (parent, paths, who) =>
  each(
    paths.split(/\s+/).map((path) => `GET ${parent}/${path}`),
    who,
  );

/** By route: who may call it, and a valid body or a function from a node's UUID to one. */
export const WHO_MAY = {
  ...each(['GET /', 'GET /v1', 'GET /v1/lookup', 'POST /v1/heartbeat/:node', 'PUT /v1/heartbeat/:node'], NO_LOGIN),
  ...each(['POST /v1/continue_inspection', 'POST /v1/continue', 'GET /healthz', 'GET /readyz'], NO_LOGIN),

  ...crud('node', {
    list: everyone,
    create: 'admin admin admin admin',
    show: readers,
    update: members,
    remove: 'admin admin no hidden',
  }),
  ...gets('/v1', 'nodes/detail ports/detail portgroups/detail', everyone),
  ...gets('/v1/chassis/:chassis', 'nodes nodes/detail', everyone),
  ...gets(
    NODE,
    `children states management/indicators management/indicators/:indicator vmedia bios bios/:setting firmware traits
     ports ports/detail portgroups portgroups/detail vifs volume volume/connectors volume/targets`,
    readers,
  ),
  ...gets(NODE, 'history history/:event inventory', ownerReaders),
  ...gets('/api/nodes/:node', 'journal explanation agent-logs agent-logs/:id sensors bmc/events', ownerReaders),
  ...each(['DELETE /api/nodes/:node/bmc/events', 'POST /api/nodes/:node/bmc/reset'], ownerManagers),
  'POST /api/nodes/:node/retry': [deployers],
  'DELETE /api/nodes/:node': ['admin no no hidden'],
  'GET /api/nodes/:node/console/log': [ownerMembers],
  'GET /api/nodes/:node/image-check': [deployers],
  'POST /api/nodes/:node/kickstart/render': [deployers],
  'POST /api/nodes/:node/kickstart/plan': [deployers],
  [`GET ${NODE}/validate`]: [deployers],
  [`PUT ${NODE}/maintenance`]: [deployers],
  [`DELETE ${NODE}/maintenance`]: [deployers],
  [`PUT ${NODE}/states/provision`]: [deployers, { target: 'manage' }],
  [`PUT ${NODE}/states/power`]: [members, { target: 'power on' }],
  [`PUT ${NODE}/states/boot_mode`]: [members, { target: 'uefi' }],
  [`PUT ${NODE}/states/secure_boot`]: [members, { target: true }],
  [`PUT ${NODE}/states/raid`]: [ownerMembers],
  [`GET ${NODE}/states/console`]: [ownerMembers],
  [`PUT ${NODE}/states/console`]: [ownerMembers, { enabled: true }],
  ...gets(NODE, 'management/boot_device management/boot_device/supported', ownerManagers),
  [`PUT ${NODE}/management/boot_device`]: [ownerManagers, { boot_device: 'pxe' }],
  [`PUT ${NODE}/management/inject_nmi`]: [ownerManagers],
  [`PUT ${NODE}/management/indicators/:indicator`]: [ownerMembers, { state: 'on' }],
  [`POST ${NODE}/vmedia`]: [members, { device_type: 'cdrom', image_url: 'http://127.0.0.1/a.iso' }],
  [`DELETE ${NODE}/vmedia`]: [members],
  [`GET ${NODE}/vendor_passthru/methods`]: ['admin no no hidden'],
  ...passthru(`${NODE}/vendor_passthru`, 'admin no no hidden'),
  ...passthru(`${NODE}/vendor_passthru/:method`, 'admin no no hidden'),
  [`PUT ${NODE}/traits`]: [ownerManagers, { traits: [] }],
  ...each([`DELETE ${NODE}/traits`, `PUT ${NODE}/traits/:trait`, `DELETE ${NODE}/traits/:trait`], ownerManagers),
  [`POST ${NODE}/vifs`]: [deployers, { id: 'a' }],
  [`DELETE ${NODE}/vifs/:vif`]: [deployers],

  ...crud('port', ofPorts),
  ...crud('portgroup', ofPorts),
  ...gets('/v1/portgroups/:portgroup', 'ports ports/detail', readers),
  ...crud('volume_connector', ofVolumes),
  ...crud('volume_target', ofVolumes),
  ...crud('chassis', { ...ofSystem, update: systemMembers }),
  ...crud('deploy_template', ofSystem),
  ...crud('inspection_rule', ofSystem),
  'DELETE /v1/inspection_rules': [systemAdmins],

  ...crud('allocation', {
    list: everyone,
    create: 'member member member member',
    show: 'reader reader hidden hidden',
    update: 'member member hidden hidden',
    remove: 'member member hidden hidden',
  }),
  'GET /api/allocations/:allocation/explanation': ['reader reader hidden hidden'],
  [`GET ${NODE}/allocation`]: ['reader reader hidden hidden'],
  [`DELETE ${NODE}/allocation`]: ['member member hidden hidden'],

  ...crud('runbook', {
    list: everyone,
    create: 'member manager manager manager',
    show: runbookReaders,
    update: runbookWriters,
    remove: runbookWriters,
  }),
  'GET /v1/runbooks/:runbook/traits': [runbookReaders],
  'PUT /v1/runbooks/:runbook/traits': [runbookWriters, { traits: [] }],
  'DELETE /v1/runbooks/:runbook/traits': [runbookWriters],
  'PUT /v1/runbooks/:runbook/traits/:trait': [runbookWriters],
  'DELETE /v1/runbooks/:runbook/traits/:trait': [runbookWriters],

  ...gets(
    '/v1',
    `drivers drivers/:driver drivers/:driver/properties drivers/:driver/raid/logical_disk_properties conductors
     conductors/:conductor shards chassis/detail volume`,
    systemReaders,
  ),
  'GET /v1/drivers/:driver/vendor_passthru/methods': [systemAdmins],
  ...passthru('/v1/drivers/:driver/vendor_passthru', systemAdmins),
  'POST /v1/events': [
    systemAdmins,
    (port_id) => ({ events: [{ event: 'network.bind_port', port_id, mac_address: MAC, status: 'ACTIVE' }] }),
  ],

  ...each(['GET /api/exports/hosts', 'GET /api/exports/dhcpd'], systemReaders),
  ...gets('/api/hardware', 'content nodes plan drift rollouts rollouts/:rollout', systemReaders),
  'GET /api/migration/paused': [systemAdmins],
  'POST /api/migration/paused': [systemAdmins, { nodes: [], paused: true }],
  'POST /api/migration/plan': [systemAdmins, { consignment: {} }],
  'POST /api/migration/apply': [systemAdmins, { consignment: {}, digest: '' }],
  'GET /api/site': [systemAdmins],
  'POST /api/site/plan': [systemAdmins, { site: {} }],
  'POST /api/site/apply': [systemAdmins, { site: {}, digest: '' }],
  'POST /api/hardware/content': [systemAdmins, { items: [{ kind: 'profile', name: 'a' }] }],
  'GET /api/hardware/content/:kind/:name': [systemAdmins],
  'DELETE /api/hardware/content/:kind/:name': [systemAdmins],
  'POST /api/hardware/rollouts': [systemMembers, { select: ['absent'], digest: '' }],
  'PUT /api/hardware/rollouts/:rollout/state': [systemMembers, { state: 'paused' }],
  ...gets('/api/nodes/:node', 'hardware hardware/check', 'reader no no hidden'),
  'GET /api/nodes/:node/hardware/logs': ['admin no no hidden'],
  'POST /api/nodes/:node/hardware': ['admin no no hidden'],

  'GET /api/addresses': [systemReaders],
  'PUT /api/addresses/:address': [systemMembers, { mac: MAC }],
  'DELETE /api/addresses/:address': [systemMembers],
  ...each(['GET /api/switches', 'GET /api/switches/:switch'], systemReaders),
  'POST /api/switches': [systemAdmins, () => ({ name: unique() })],
  'PATCH /api/switches/:switch': [systemAdmins, {}],
  'DELETE /api/switches/:switch': [systemAdmins],
  'POST /api/switch-import/plan': [systemAdmins, { switches: [] }],
  'POST /api/switch-import/apply': [systemAdmins, { switches: [], digest: '' }],
  'GET /api/networking': [systemReaders],
  'GET /api/networking/servers': [systemReaders],
  'POST /api/networking/plan': [systemAdmins, { task: { kind: 'vnics' } }],
  'POST /api/networking/apply': [systemAdmins, { task: { kind: 'vnics' }, digest: '' }],
  'GET /api/nodes/:node/networking': [ownerReaders],
  ...each(['GET /api/switches/:switch/ports', 'GET /api/discovery', 'GET /api/cabling'], systemReaders),
  'POST /api/switches/:switch/approve': [systemAdmins, { mac: MAC }],
  'POST /api/switch-configuration/plan': [systemAdmins, { switches: [] }],
  'POST /api/switch-configuration/apply': [systemAdmins, { switches: [], digest: '' }],
  'DELETE /api/discovery/:device': [systemAdmins],
  'POST /api/node-import/plan': [systemAdmins, { machines: [] }],
  'POST /api/node-import/apply': [systemAdmins, { machines: [], digest: '' }],
  'POST /api/nodes/:node/replacement/plan': ['admin no no hidden'],
  'POST /api/nodes/:node/replacement/apply': ['admin no no hidden', { digest: '' }],
  'GET /api/tokens': [systemAdmins],
  'POST /api/tokens': [systemAdmins, RECORDS.token[1]],
  'DELETE /api/tokens/:token': [systemAdmins],
  ...gets('/api', 'caller events openapi.json', everyone),
  'GET /api/resume': [systemAdmins],
  'POST /api/resume': [systemAdmins, { digest: '' }],
  'GET /api/audit': [systemAdmins],
  'GET /metrics': [systemReaders],
};
