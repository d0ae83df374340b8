import fc from 'fast-check';
import { expect, test } from 'vitest';
import { DEFAULT_RULES } from '../../src/auth/policy/defaults.ts';
import { parsePolicyFile } from '../../src/auth/policy/file.ts';
import { createPolicy } from '../../src/auth/policy/policy.ts';
import { callerOf } from '../../src/model/caller.ts';
import { selfSigned } from '../support/certificates.ts';
import { fileWith } from '../support/logins.ts';
import { attempt, RACKWAKE, run, serve } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { settingsOf } from '../support/server.ts';

/** Prints, for each rule that Ironic knows, one digit for each caller and target. */
const ORACLE = `
import json, sys, warnings
warnings.simplefilter('ignore')
from oslo_config import cfg
from ironic.common import policy
asked = json.load(open(sys.argv[1]))
cfg.CONF([], default_config_files=[], default_config_dirs=[])
for name in 'enforce_scope', 'enforce_new_defaults':
    cfg.CONF.set_override(name, True, group='oslo_policy')
policy.init_enforcer(policy_file=sys.argv[2])
enforcer = policy.get_enforcer()
enforcer.load_rules()
enforcer.use_conf = False
print(json.dumps({rule: ''.join(str(int(bool(enforcer.enforce(rule, target, dict(caller)))))
    for caller in asked['callers'] for target in asked['targets']) for rule in enforcer.rules}))`;

const ROLES = ['admin', 'manager', 'member', 'reader', 'service', 'baremetal_admin', 'observer', 'other'];
const CALLERS = [null, 'blue', 'service', 'baremetal'].flatMap((project) =>
  ROLES.map((role) => callerOf('ana', { roles: [role], project })),
);
const HOLDERS = ['blue', 'red', null];
const TARGETS = [
  {},
  ...HOLDERS.flatMap((owner) => HOLDERS.map((lessee) => ({ 'node.owner': owner, 'node.lessee': lessee }))),
  ...HOLDERS.map((owner) => ({ 'allocation.owner': owner })),
  ...[true, false].map((isPublic) => ({ 'runbook.public': isPublic })),
];

const asKeystoneHasIt = ({ name, roles, project }) => ({
  user_id: name,
  roles,
  project_id: project,
  project_name: project,
  project_domain_id: project && 'default',
  system_scope: project ? null : 'all',
});

/** Returns the names of the rules that only Ironic has. */
async function compare(overrides, { elevated = false } = {}) {
  // Ironic leaves an unset owner out of the target, as Python would otherwise compare the text "None".
  const targets = TARGETS.map((target) => ({
    ...Object.fromEntries(Object.entries(target).filter(([, value]) => value !== null)),
    ...(elevated && { 'config.service_project_name': 'service' }),
  }));
  const text = JSON.stringify(overrides);
  const asked = fileWith(JSON.stringify({ callers: CALLERS.map(asKeystoneHasIt), targets }));
  const theirs = JSON.parse(await run(['/usr/bin/python3', '-c', ORACLE, asked, fileWith(text, 'policy.yaml')]));

  const settings = settingsOf({ 'DEFAULT.rbac_service_role_elevated_access': elevated });
  const policy = createPolicy(settings, parsePolicyFile(text, 'policy.yaml'));
  const isShared = (rule) => DEFAULT_RULES.has(rule) || rule in overrides;
  const shared = Object.keys(theirs).filter(isShared);
  const ours = (rule) => CALLERS.flatMap((caller) => TARGETS.map((target) => +policy(caller).allows(rule, target)));
  expect(shared.length).toBeGreaterThan(100);
  expect(shared.filter((rule) => ours(rule).join('') !== theirs[rule])).toEqual([]);
  return Object.keys(theirs).filter((rule) => !isShared(rule));
}

test.each([false, true])("our defaults decide as Debian's Ironic does (service elevated: %s)", async (elevated) => {
  expect((await compare({}, { elevated })).sort()).toEqual([
    'baremetal:allocation:create_pre_rbac',
    'baremetal:driver:ipa_lookup',
    'baremetal:node:ipa_heartbeat',
    'public_api',
    'show_instance_secrets',
    'show_password',
  ]);
});

test('overriding an older rule reaches the same newer ones', async () => {
  const older = [...DEFAULT_RULES.keys()].filter((rule) => /^baremetal:\w+:(get|update|create|set_\w+)$/.test(rule));
  // Each gets a check of its own, so that following the wrong one shows.
  const checks = ROLES.flatMap((role) =>
    HOLDERS.concat('service', 'baremetal', 'x').map((p) => `role:${role} or project_id:${p}`),
  );
  await compare(
    Object.fromEntries(older.filter((rule) => !/boot|secure/.test(rule)).map((rule, at) => [rule, checks[at]])),
  );
});

test('we read generated rules as oslo.policy does', async () => {
  const check = fc.constantFrom(
    ...['@', '!', 'role:Member', 'role:service', 'rule:is_admin', 'rule:absent', 'system_scope:all', 'user_id:ana'],
    ...['project_id:%(node.owner)s', 'project_id:None', "'True':%(runbook.public)s", "'red':%(node.lessee)s"],
    ...['False:%(runbook.public)s', 'roles:other', 'unknown:x'],
  );
  const { text } = fc.letrec((tie) => ({
    text: fc.oneof(
      { maxDepth: 4 },
      check,
      tie('text').map((inner) => `not ${inner}`),
      tie('text').map((inner) => `(${inner})`),
      fc.tuple(tie('text'), fc.constantFrom('and', 'or', 'AND', 'Or'), tie('text')).map((words) => words.join(' ')),
    ),
  }));
  const lists = fc.array(fc.oneof(check, fc.array(check, { maxLength: 3 })), { maxLength: 3 });
  const rules = [...fc.sample(text, { seed: 1, numRuns: 400 }), ...fc.sample(lists, { seed: 1, numRuns: 100 })];
  await compare(Object.fromEntries(rules.map((rule, at) => [`generated_${at}`, rule])));
});

test("Ironic's own client logs in over TLS: from clouds.yaml, by htpasswd and by token", async () => {
  const { cert, key } = selfSigned();
  const [data, certFile] = [scratch(), fileWith(cert)];
  const hash = await run([
    '/usr/bin/python3',
    '-c',
    'import bcrypt; print(bcrypt.hashpw(b"a", bcrypt.gensalt()).decode())',
  ]);
  const { url } = await serve(['--data', data, '--listen', '127.0.0.1:0'], {
    env: {
      OS_API__ENABLE_SSL_API: 'true',
      OS_API__CERT_FILE: certFile,
      OS_API__KEY_FILE: fileWith(key),
      OS_DEFAULT__HTTP_BASIC_AUTH_USER_FILE: fileWith(`ana:${hash}`),
    },
  });
  const baremetal = (line, env) => attempt(['baremetal', ...line.split(' ')], { env });
  const at = { OS_ENDPOINT: url, OS_CACERT: certFile };
  const token = await run([...RACKWAKE, ...'token create ci --role reader --project blue --data'.split(' '), data]);
  const asAdmin = { OS_CLIENT_CONFIG_FILE: `${data}/clouds.yaml`, OS_CLOUD: 'rackwake' };
  const asAna = { ...at, OS_AUTH_TYPE: 'http_basic', OS_USERNAME: 'ana', OS_PASSWORD: 'a' };
  const asToken = { ...at, OS_AUTH_TYPE: 'admin_token', OS_TOKEN: token.trim() };

  const create = 'node create --driver fake-hardware --name';
  expect(await baremetal(`${create} own`, asAdmin)).toMatchObject({ status: 0, stderr: '' });
  expect(await baremetal('node set own --owner blue', asAna)).toMatchObject({ status: 0, stderr: '' });
  expect(await baremetal(`${create} other`, asAna)).toMatchObject({ status: 0, stderr: '' });
  expect(await baremetal('node list -f value -c Name', asToken)).toMatchObject({ stdout: 'own\n' });
  expect((await baremetal('node power on own', asToken)).stderr).toContain('baremetal:node:set_power_state');
});
