/** Who may do what unless a policy file says otherwise. Ironic's rules keep Ironic's names and outcomes. */

const anyOf = (...checks: string[]): string => checks.map((check) => `(${check})`).join(' or ');
const holding =
  (scope: string) =>
  (...roles: string[]): string =>
    anyOf(...roles.map((role) => `role:${role} and ${scope}`));

const system = holding('system_scope:all');
const owner = holding('project_id:%(node.owner)s');
const lessee = holding('project_id:%(node.lessee)s');
const allocationOwner = holding('project_id:%(allocation.owner)s');
const runbookOwner = holding('project_id:%(runbook.owner)s');
const ifRunbookIsPublic = holding("'True':%(runbook.public)s");

const SYSTEM_ADMIN = system('admin');
const SYSTEM_MEMBER = anyOf(system('member'), 'rule:service_role');
const SYSTEM_READER = anyOf(system('reader', 'service'), 'rule:service_role');
const SYSTEM_OPERATOR = anyOf(SYSTEM_MEMBER, system('service'));
const ANY_READER = anyOf('role:reader', 'role:service');
const OWNER_MANAGER = owner('admin', 'manager', 'service');
const LESSEE_MANAGER = lessee('admin', 'manager');

/** Each check, with the rules that have it. A name that does not start with `rackwake:` follows `baremetal:`. */
const GRANTS: readonly (readonly [check: string, names: string])[] = [
  [
    SYSTEM_ADMIN,
    `node:delete node:vendor_passthru node:update:chassis_uuid node:update:shard node:update:disable_power_off
     node:update_owner_provisioned node:disable_cleaning chassis:create chassis:delete driver:vendor_passthru
     events:post deploy_template:create deploy_template:update deploy_template:delete
     inspection_rule:create inspection_rule:update inspection_rule:delete
     rackwake:hardware:define rackwake:hardware:get_secrets rackwake:site:get rackwake:site:update
     rackwake:networking:update rackwake:audit:get rackwake:token:get rackwake:token:create rackwake:token:delete`,
  ],
  [
    SYSTEM_MEMBER,
    `node:update:owner node:update:conductor_group node:update:parent_node chassis:update
     allocation:create_restricted runbook:update:owner runbook:update:public
     rackwake:hardware:apply rackwake:address:update rackwake:node:kickstart:get`,
  ],
  [
    SYSTEM_READER,
    `node:list_all node:get:filter_threshold port:list_all portgroup:list_all volume:list_all allocation:list_all
     runbook:list_all shards:get chassis:get conductor:get deploy_template:get inspection_rule:get
     inspection_rule:list_all driver:get driver:get_properties driver:get_raid_logical_disk_properties
     rackwake:address:get rackwake:networking:get rackwake:hardware:get rackwake:metrics:get`,
  ],
  [SYSTEM_READER, 'rackwake:switch:get rackwake:discovery:get'],
  [SYSTEM_ADMIN, 'rackwake:switch:update rackwake:discovery:update'],

  // What these show is narrowed to the caller's project afterwards.
  [ANY_READER, 'node:list port:list portgroup:list volume:list allocation:list runbook:list rackwake:events:get'],
  ['@', 'rackwake:openapi:get rackwake:caller:get'],

  [system('admin', 'service'), 'node:create'],
  [anyOf('role:admin', 'role:service'), 'node:create:self_owned_node'],
  [owner('admin'), 'node:delete:self_owned_node'],
  [
    anyOf(SYSTEM_READER, owner('reader', 'service'), lessee('reader')),
    `node:get node:get_states node:get_indicator_state node:vif:list node:traits:list node:bios:get node:firmware:get
     node:vmedia:get port:get portgroup:get volume:get`,
  ],
  [
    anyOf(SYSTEM_READER, owner('reader', 'service')),
    `node:get:last_error node:get:reservation node:get:driver_info node:get:driver_internal_info node:history:get
     node:inventory:get rackwake:node:networking:get rackwake:node:sensors:get rackwake:node:bmc_events:get`,
  ],
  [
    anyOf(SYSTEM_OPERATOR, owner('member'), lessee('member')),
    `node:update node:update_extra node:set_power_state node:set_boot_mode node:set_secure_boot node:vmedia:attach
     node:vmedia:detach`,
  ],
  [
    anyOf(SYSTEM_OPERATOR, owner('member', 'service'), LESSEE_MANAGER),
    `node:set_provision_state node:set_provision_state:clean_steps node:set_provision_state:service_steps
     node:update_instance_info node:validate node:set_maintenance node:clear_maintenance node:vif:attach
     node:vif:detach volume:update`,
  ],
  [
    anyOf(SYSTEM_OPERATOR, owner('member', 'service')),
    `node:update:driver_info node:update:properties node:update:instance_uuid node:update:lessee
     node:update:network_data node:update:name node:update:retired node:set_indicator_state node:set_raid_state
     node:get_console node:set_console_state`,
  ],
  [
    anyOf(SYSTEM_OPERATOR, OWNER_MANAGER),
    `node:update:driver_interfaces node:get_boot_device node:set_boot_device node:inject_nmi node:traits:set
     node:traits:delete port:update portgroup:update rackwake:node:bmc_events:clear rackwake:node:bmc:reset`,
  ],
  [anyOf(system('admin', 'service'), OWNER_MANAGER), 'port:create port:delete portgroup:create portgroup:delete'],
  [anyOf(SYSTEM_OPERATOR, OWNER_MANAGER, LESSEE_MANAGER), 'volume:create volume:delete'],
  [anyOf(SYSTEM_READER, 'role:admin'), 'volume:view_target_properties'],

  [anyOf(SYSTEM_READER, allocationOwner('reader')), 'allocation:get'],
  [anyOf(SYSTEM_MEMBER, 'role:member'), 'allocation:create'],
  [anyOf(SYSTEM_MEMBER, allocationOwner('member')), 'allocation:update allocation:delete'],

  [anyOf(SYSTEM_READER, runbookOwner('reader', 'service'), ifRunbookIsPublic('reader', 'service')), 'runbook:get'],
  [anyOf(SYSTEM_MEMBER, 'role:manager', 'role:service'), 'runbook:create'],
  [anyOf(SYSTEM_OPERATOR, runbookOwner('manager', 'service')), 'runbook:update runbook:delete'],
  [anyOf(SYSTEM_OPERATOR, runbookOwner('manager', 'service'), ifRunbookIsPublic('member', 'service')), 'runbook:use'],
];

const fullName = (name: string): string => (name.startsWith('rackwake:') ? name : `baremetal:${name}`);
const fullNames = (names: string): string[] => names.split(/\s+/).map(fullName);

export const DEFAULT_RULES: ReadonlyMap<string, string> = new Map([
  ['service_role', 'role:service and project_name:%(config.service_project_name)s'],
  // No default refers to the next seven, but operators' files do.
  ['admin_api', 'role:admin or role:administrator'],
  [
    'is_member',
    '(project_domain_id:default or project_domain_id:None) and (project_name:demo or project_name:baremetal)',
  ],
  ['is_observer', 'rule:is_member and (role:observer or role:baremetal_observer)'],
  ['is_admin', 'rule:admin_api or (rule:is_member and role:baremetal_admin)'],
  ['is_node_owner', 'project_id:%(node.owner)s'],
  ['is_node_lessee', 'project_id:%(node.lessee)s'],
  ['is_allocation_owner', 'project_id:%(allocation.owner)s'],
  ...GRANTS.flatMap(([check, names]) => fullNames(names).map((name) => [name, check] as const)),
]);

/** Refused to a caller with a project, whatever the rule says. */
export const SYSTEM_SCOPE_ONLY: ReadonlySet<string> = new Set(
  fullNames(
    `node:update_owner_provisioned node:disable_cleaning chassis:get chassis:create chassis:update chassis:delete
     driver:get driver:get_properties driver:get_raid_logical_disk_properties driver:vendor_passthru conductor:get
     events:post deploy_template:get deploy_template:create deploy_template:update deploy_template:delete`,
  ),
);

/** Rules that Ironic split off from an older one. A file that overrides only the older rule overrides these too. */
export const SPLIT_FROM: ReadonlyMap<string, string> = new Map(
  Object.entries({
    'node:get': `node:get:filter_threshold node:get:last_error node:get:reservation node:get:driver_internal_info
      node:get:driver_info node:history:get node:inventory:get`,
    'node:update': `node:update:driver_info node:update:properties node:update:chassis_uuid node:update:instance_uuid
      node:update:lessee node:update:owner node:update:driver_interfaces node:update:network_data
      node:update:conductor_group node:update:name node:update:retired`,
    'node:set_maintenance': 'node:set_boot_device',
    'node:set_power_state': 'node:set_boot_mode node:set_secure_boot',
    'node:set_provision_state': 'node:set_provision_state:clean_steps node:set_provision_state:service_steps',
    'portgroup:get': 'portgroup:list portgroup:list_all',
    'volume:get': 'volume:list volume:list_all',
    'volume:update': 'volume:view_target_properties',
  }).flatMap(([older, names]) => fullNames(names).map((name) => [name, fullName(older)] as const)),
);

export const SELF_OWNED_NODE_RULES: readonly string[] = fullNames(
  'node:create:self_owned_node node:delete:self_owned_node',
);
