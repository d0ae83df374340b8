import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { ironicPeer } from '../../bench/support.ts';
import { CHECKOUT, serve } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { CONVERSATION } from './support/conversation.ts';

/** Both servers read this, so that they offer the same hardware. */
const SETTINGS = `[DEFAULT]
host = ironic-peer
enabled_hardware_types = fake-hardware,ipmi
enabled_boot_interfaces = fake,ipxe
enabled_deploy_interfaces = fake,direct
enabled_management_interfaces = fake,ipmitool
enabled_power_interfaces = fake,ipmitool
enabled_network_interfaces = noop
${['bios', 'console', 'inspect', 'raid', 'rescue', 'vendor'].map((kind) => `enabled_${kind}_interfaces = fake,no-${kind}`).join('\n')}
[api]
# Otherwise Ironic takes a caller without credentials for a project's administrator.
project_admin_can_manage_own_nodes = false
[conductor]
sync_power_state_interval = 0
`;

const ERROR_FORMS = ['debuginfo,faultcode,faultstring', 'code,description,title'];

function* requests() {
  const text = CONVERSATION.replace(/#(\d+)/g, (_, n) => `00000000-0000-4000-8000-${n.padStart(12, '0')}`);
  for (const line of text.split('\n').filter(Boolean)) {
    const [, versions = '82', method, path, body, difference] =
      /^(?:([\d,]+) )?(\w+) (\S+)(?: ([^!].*?))??(?: ! (\S+))?$/.exec(line);
    for (const version of versions.split(',')) yield { version: `1.${version}`, method, path, body, difference };
  }
}

/** Levels what may differ everywhere: the first table of docs/compatibility.md, and what no two servers share. */
function comparable(url, text) {
  return JSON.parse(text.replaceAll(url, '') || 'null', (key, value) => {
    if (key === 'error_message') return ERROR_FORMS.includes(Object.keys(JSON.parse(value)).sort().join());
    if (key === 'nodes' && Array.isArray(value?.[0])) return value[0];
    if (value?.rel === 'describedby') return 'a link';
    if (['updated_at', 'driver_internal_info', 'reservation'].includes(key)) return 'present';
    if (key.endsWith('_at') && value) return /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{6})?\+00:00$/.test(value) || value;
    if (key === 'last_error' || key === 'reason') return value && 'a sentence';
    if (key === 'description' && /^(Test if|Says whether)/.test(value)) return 'a sentence';
    if (key === 'version' && typeof value === 'string') return 'the highest';
    if (key === 'next')
      return [...new URL(value, url).searchParams].filter(([name]) => !/^(sort_|fields)/.test(name)).sort();
    if (/^(enabled_|drivers$|traits$|shards$)/.test(key))
      return value?.map((item) => JSON.stringify(item, Object.keys(item).sort())).sort();
    return value;
  });
}

async function ask(url, { version, method, path, body }) {
  const headers = { 'x-openstack-ironic-api-version': version, 'content-type': 'application/json' };
  const response = await fetch(url + path, { method, body, headers });
  return {
    status: response.status,
    version: response.ok && response.headers.get('x-openstack-ironic-api-version'),
    location: response.headers.get('location')?.replace(url, ''),
    body: comparable(url, await response.text()),
  };
}

async function isAtRest(url) {
  const get = async (path) =>
    (await fetch(url + path, { headers: { 'x-openstack-ironic-api-version': '1.82' } })).json();
  const { nodes } = await get('/v1/nodes?fields=reservation,provision_state');
  const { allocations } = await get('/v1/allocations?state=allocating');
  return allocations.length === 0 && nodes.every((node) => !node.reservation && !node.provision_state.endsWith('ing'));
}

/** The places where two values differ. */
function differences(ours, theirs, path = '') {
  if (isDeepStrictEqual(ours, theirs)) return [];
  if (!ours || !theirs || typeof ours !== 'object' || typeof theirs !== 'object' || ours.status !== theirs.status) {
    const brief = (value) => JSON.stringify(value?.status ?? value)?.slice(0, 200);
    return [`${path || 'status'}: Rackwake ${brief(ours)}, Ironic ${brief(theirs)}`];
  }
  return Object.keys({ ...ours, ...theirs }).flatMap((key) => differences(ours[key], theirs[key], `${path}.${key}`));
}

test('Rackwake and Ironic answer alike, but for the differences that the manual lists', async () => {
  const folder = scratch();
  const settings = join(folder, 'extra.conf');
  writeFileSync(settings, SETTINGS);
  const ironic = await ironicPeer(folder);
  onTestFinished(() => ironic.stop());
  const rackwake = await serve(['--no-auth', '--data', scratch(), '--listen', '127.0.0.1:0', '--config', settings]);
  const urls = [rackwake.url, ironic.url];
  const manual = readFileSync(join(CHECKOUT, 'docs/compatibility.md'), 'utf8');

  const surprises = [];
  const all = [...requests()];
  for (const request of all) {
    const { version, method, path, body = '', difference } = request;
    const [ours, theirs] = await Promise.all(urls.map((url) => ask(url, request)));
    const found = differences(ours, theirs);
    const complaints = [
      ...(difference ? [] : found.slice(0, 3)),
      difference && found.length === 0 && `no longer differs`,
      difference && !manual.includes(`| \`${difference}\` |`) && `the manual does not list ${difference}`,
      ours.status >= 500 && 'Rackwake failed',
    ];
    surprises.push(
      ...complaints.filter(Boolean).map((each) => `${version} ${method} ${path} ${body.slice(0, 100)} → ${each}`),
    );
    if (method !== 'GET' && (theirs.status < 300 || ours.status < 300)) {
      for (const url of urls) await expect.poll(() => isAtRest(url)).toBe(true);
    }
  }
  expect(surprises.join('\n')).toBe('');
  expect(all.length).toBeGreaterThan(400);
});
