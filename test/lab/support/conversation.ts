/**
 * The requests that the differential test sends to both servers, in order. Each line is
 *
 *     [VERSION[,VERSION...]] METHOD PATH [JSON] [! DIFFERENCE]
 *
 * Without a version it is 1.82. `#7` stands for a fixed UUID. DIFFERENCE is a name from docs/compatibility.md.
 */
const FAKE = '"driver": "fake-hardware"';
const patch = (op, path, value?) => JSON.stringify([{ op, path, value }]);
const verb = (target, more = {}) => JSON.stringify({ target, ...more });
const BIOS = { interface: 'bios', step: 'apply_configuration', args: { settings: [{ name: 'Turbo', value: 'on' }] } };
const TEMPLATE_STEP = JSON.stringify({ ...BIOS, priority: 150 });
const LINK = '{"switch_id": "0A:1B:2C:3D:4E:5F", "port_id": "Gi0/1"}';

export const CONVERSATION = `
1,22,23,32,49,52,54,55,82 GET /v1
GET /v1/nope
GET /v1/nodes/#99/nope
PUT /v1/nodes
0,116 GET /v1/nodes

1,30 GET /v1/drivers
1,14,29 GET /v1/drivers/fake-hardware
30,33,38,40,82 GET /v1/drivers/fake-hardware?fields=name
30,33,38,40,82 GET /v1/drivers/ipmi
GET /v1/drivers/fake-hardware ! fuller-fakes
29,30 GET /v1/drivers?type=classic
30 GET /v1/drivers?type=other
76,77 GET /v1/drivers?fields=name
GET /v1/drivers?fields=name&detail=true
GET /v1/drivers/nope
GET /v1/drivers/nope/properties
11 GET /v1/drivers/fake-hardware/raid/logical_disk_properties
GET /v1/drivers/fake-hardware/vendor_passthru/methods
POST /v1/drivers/fake-hardware/vendor_passthru?method=nope {}
48,49 GET /v1/conductors
GET /v1/conductors/ironic-peer
GET /v1/conductors/nope
GET /v1/conductors?fields=hostname
GET /v1/conductors?sort_key=alive

POST /v1/chassis {"uuid": "#50", "description": "rack one", "extra": {"row": 4}}
POST /v1/chassis {"uuid": "#50"}
POST /v1/chassis {"nope": 1}
1,82 GET /v1/chassis
GET /v1/chassis/detail
7,8 GET /v1/chassis/#50?fields=extra
PATCH /v1/chassis/#50 ${patch('replace', '/description', 'rack two')}
PATCH /v1/chassis/#50 ${patch('replace', '/uuid', '#51')}
GET /v1/chassis/#51
GET /v1/chassis/not-a-uuid

1 POST /v1/nodes {"uuid": "#1", ${FAKE}}
10 POST /v1/nodes {"uuid": "#2", ${FAKE}, "name": "Two_2"}
9 POST /v1/nodes {${FAKE}, "name": "Not_a_host"}
4 POST /v1/nodes {${FAKE}, "name": "early"}
POST /v1/nodes {"uuid": "#3", ${FAKE}, "name": "three", "chassis_uuid": "#50", "resource_class": "large", "owner": "p", "description": "The Third", "shard": "s1", "driver_info": {"a_password": "x", "deep": {"token": "y"}}, "extra": {"password": "shown", "list": [1]}, "properties": {"cpus": 4}}
POST /v1/nodes {"uuid": "#4", ${FAKE}, "name": "four", "maintenance": "True", "automated_clean": false, "lessee": "p", "raid_interface": "no-raid", "console_interface": "no-console", "inspect_interface": "no-inspect"}
POST /v1/nodes {"uuid": "#3", ${FAKE}}
POST /v1/nodes {${FAKE}, "name": "three"}
POST /v1/nodes {}
POST /v1/nodes []
POST /v1/nodes {"driver": "nope"}
POST /v1/nodes {"driver": 7}
POST /v1/nodes {${FAKE}, "nope": 1}
POST /v1/nodes {${FAKE}, "uuid": "nope"}
POST /v1/nodes {${FAKE}, "name": "has space"}
POST /v1/nodes {${FAKE}, "name": "#9"}
POST /v1/nodes {${FAKE}, "name": "detail"}
POST /v1/nodes {${FAKE}, "name": "states"}
POST /v1/nodes {${FAKE}, "extra": "text"}
POST /v1/nodes {${FAKE}, "maintenance": "perhaps"}
POST /v1/nodes {${FAKE}, "provision_state": "active"}
POST /v1/nodes {${FAKE}, "traits": ["CUSTOM_A"]}
POST /v1/nodes {${FAKE}, "protected": true}
POST /v1/nodes {${FAKE}, "chassis_uuid": "#51"}
POST /v1/nodes {${FAKE}, "power_interface": "nope"}
POST /v1/nodes {"driver": "ipmi", "power_interface": "fake"}
POST /v1/nodes {${FAKE}, "resource_class": "${'x'.repeat(81)}"}
POST /v1/nodes {${FAKE}, "conductor_group": "no/slash"}
POST /v1/nodes {${FAKE}, "network_data": {"links": []}}
20 POST /v1/nodes {${FAKE}, "resource_class": "large"}
49 POST /v1/nodes {${FAKE}, "owner": "p"}
81 POST /v1/nodes {${FAKE}, "shard": "s"}
POST /v1/nodes {"driver": ! no-500

1,2,3,5,6,7,12,14,20,21,24,31,32,33,37,38,40,42,44,46,47,48,49,50,51,52,61,65,66,75,82 GET /v1/nodes/#3
1,2 GET /v1/nodes/#1
4,5 GET /v1/nodes/three
GET /v1/nodes/three.json
GET /nodes/three/
GET /v1/nodes/#9
GET /v1/nodes/has%20space
7,8 GET /v1/nodes/#3?fields=uuid,extra
20 GET /v1/nodes/#3?fields=resource_class
GET /v1/nodes/#3?fields=nope
GET /v1/nodes?fields=nope ! no-500
1,5,82 GET /v1/nodes
GET /v1/nodes/detail
42,43 GET /v1/nodes?detail=true
GET /v1/nodes?detail=true&fields=uuid
GET /v1/nodes?nope=1
GET /v1/nodes?limit=2
GET /v1/nodes?limit=2&marker=#2
GET /v1/nodes?limit=0
GET /v1/nodes?limit=-1
GET /v1/nodes?limit=many
GET /v1/nodes?marker=#9
GET /v1/nodes?sort_key=uuid&sort_dir=desc
GET /v1/nodes?sort_key=name
GET /v1/nodes?sort_key=extra
GET /v1/nodes?sort_key=nope
GET /v1/nodes?sort_dir=sideways
GET /v1/nodes?limit=1&resource_class=large ! next-keeps-filters
8,9 GET /v1/nodes?provision_state=enroll
GET /v1/nodes?provision_state=nope
15,16 GET /v1/nodes?driver=ipmi
20,21 GET /v1/nodes?resource_class=large
41,42 GET /v1/nodes?fault=power%20failure
GET /v1/nodes?fault=nope
45,46 GET /v1/nodes?conductor_group=
48,49 GET /v1/nodes?conductor=ironic-peer
GET /v1/nodes?conductor=other
49,50 GET /v1/nodes?owner=p
64,65 GET /v1/nodes?lessee=p
GET /v1/nodes?project=p
GET /v1/nodes?description_contains=third
GET /v1/nodes?maintenance=true
GET /v1/nodes?associated=false
GET /v1/nodes?retired=true
81,82 GET /v1/nodes?shard=s1,s2
GET /v1/nodes?sharded=false
GET /v1/nodes?chassis_uuid=#50
GET /v1/nodes?chassis_uuid=#51
GET /v1/chassis/#50/nodes
DELETE /v1/chassis/#50
81,82 GET /v1/shards

PATCH /v1/nodes/three ${patch('add', '/extra/a', { b: 1 })}
PATCH /v1/nodes/three ${patch('add', '/extra/list/-', 2)}
PATCH /v1/nodes/three ${patch('replace', '/extra/a/b', 2)}
PATCH /v1/nodes/three ${patch('replace', '/extra/missing', 2)}
PATCH /v1/nodes/three ${patch('remove', '/extra/missing')}
PATCH /v1/nodes/three ${patch('add', '/extra/missing/deeper', 2)}
PATCH /v1/nodes/three ${patch('add', '/extra/a~1b', 2)}
PATCH /v1/nodes/three ${patch('remove', '/extra')}
PATCH /v1/nodes/three ${patch('add', '/extra/a')}
PATCH /v1/nodes/three ${patch('move', '/extra/a', 1)}
PATCH /v1/nodes/three ${patch('add', 'extra', {})}
PATCH /v1/nodes/three []
PATCH /v1/nodes/three {}
PATCH /v1/nodes/three ${patch('add', '/nope', 1)}
PATCH /v1/nodes/three ${patch('replace', '/uuid', '#9')}
PATCH /v1/nodes/three ${patch('replace', '/provision_state', 'active')}
PATCH /v1/nodes/three ${patch('replace', '/traits', [])}
PATCH /v1/nodes/three ${patch('remove', '/driver')}
PATCH /v1/nodes/three ${patch('replace', '/driver', 'ipmi')}
PATCH /v1/nodes/three ${patch('replace', '/name', 'four')}
PATCH /v1/nodes/three ${patch('replace', '/name', 'has space')}
PATCH /v1/nodes/three ${patch('replace', '/maintenance', 'True')}
PATCH /v1/nodes/three ${patch('replace', '/maintenance', false)}
PATCH /v1/nodes/three ${patch('add', '/instance_info', { image_url: 'u', configdrive: 'c', root_gb: 1 })}
PATCH /v1/nodes/three ${patch('remove', '/instance_info')}
PATCH /v1/nodes/three ${patch('add', '/instance_uuid', '#70')}
PATCH /v1/nodes/three ${patch('replace', '/instance_uuid', '#71')}
PATCH /v1/nodes/four ${patch('add', '/instance_uuid', '#70')}
GET /v1/nodes?instance_uuid=#70
DELETE /v1/nodes/three
PATCH /v1/nodes/three ${patch('remove', '/instance_uuid')}
24,25 PATCH /v1/nodes/three ${patch('remove', '/chassis_uuid')}
47,48 PATCH /v1/nodes/three ${patch('add', '/protected', true)}
PATCH /v1/nodes/three ${patch('add', '/protected_reason', 'why')}
60,61 PATCH /v1/nodes/#1 ${patch('add', '/retired', true)}
PATCH /v1/nodes/three ${patch('add', '/retired_reason', 'old')}
PATCH /v1/nodes/three ${patch('replace', '/bios_interface', 'no-bios')}
PATCH /v1/nodes/three ${patch('remove', '/bios_interface')}
44,45 PATCH /v1/nodes/three?reset_interfaces=true ${patch('add', '/extra/a', 1)}
PATCH /v1/nodes/#9 ${patch('add', '/extra/a', 1)}
PUT /v1/nodes/three/maintenance {"reason": "new disks"}
GET /v1/nodes/three?fields=maintenance,maintenance_reason
DELETE /v1/nodes/three/maintenance
GET /v1/nodes/three?fields=maintenance,maintenance_reason

36,37 GET /v1/nodes/three/traits
36,37 PUT /v1/nodes/three/traits {"traits": ["CUSTOM_B", "HW_CPU_X86_VMX"]}
PUT /v1/nodes/three/traits/CUSTOM_A
PUT /v1/nodes/three/traits/lower
PUT /v1/nodes/three/traits/CUSTOM_C {"traits": []}
PUT /v1/nodes/three/traits {}
PUT /v1/nodes/three/traits {"traits": ["NOT_A_TRAIT"]}
PUT /v1/nodes/three/traits ${JSON.stringify({ traits: Array.from({ length: 51 }, (_, n) => `CUSTOM_${n}`) })}
GET /v1/nodes/three/traits
DELETE /v1/nodes/three/traits/CUSTOM_B
DELETE /v1/nodes/three/traits/CUSTOM_B
PUT /v1/nodes/four/traits/HW_NO_SUCH_THING ! standard-traits
DELETE /v1/nodes/four/traits

POST /v1/ports {"uuid": "#11", "node_uuid": "#3", "address": "52:54:00:AA:00:01"}
POST /v1/ports {"uuid": "#12", "node_uuid": "#3", "address": "52:54:00:aa:00:02", "pxe_enabled": "false", "physical_network": "a", "local_link_connection": ${LINK}}
POST /v1/ports {"node_uuid": "#3", "address": "52:54:00:aa:00:01"}
POST /v1/ports {"node_uuid": "#9", "address": "52:54:00:aa:00:03"}
POST /v1/ports {"node_uuid": "#3", "address": "nope"}
POST /v1/ports {"node_uuid": "#3"}
POST /v1/ports {"address": "52:54:00:aa:00:03"}
POST /v1/ports {"node_uuid": "#3", "address": "52:54:00:aa:00:03", "local_link_connection": {"port_id": "1"}}
POST /v1/ports {"node_uuid": "#3", "address": "52:54:00:aa:00:03", "is_smartnic": true, "local_link_connection": ${LINK}}
18 POST /v1/ports {"node_uuid": "#3", "address": "52:54:00:aa:00:03", "pxe_enabled": true}
1,18,19,24,34,53,82 GET /v1/ports/#12
GET /v1/ports
GET /v1/ports/detail?node=three
GET /v1/ports?address=52:54:00:AA:00:02
GET /v1/ports?node=nobody
GET /v1/ports?shard=s1
GET /v1/nodes/#3/ports
PATCH /v1/ports/#11 ${patch('replace', '/address', '52:54:00:aa:00:02')}
PATCH /v1/ports/#11 ${patch('remove', '/address')}
PATCH /v1/ports/#11 ${patch('add', '/internal_info/a', 1)}
PATCH /v1/ports/#11 ${patch('add', '/extra/a', 1)}
22,26 POST /v1/portgroups {"uuid": "#20", "node_uuid": "#3", "name": "bond0", "address": "52:54:00:aa:00:09", "mode": "802.3ad"}
POST /v1/portgroups {"node_uuid": "#3", "name": "bond0"}
POST /v1/portgroups {"node_uuid": "#9"}
22,23,24,26,82 GET /v1/portgroups/bond0
GET /v1/portgroups/detail
23,24 GET /v1/nodes/#3/portgroups
PATCH /v1/ports/#11 ${patch('add', '/portgroup_uuid', '#20')}
PATCH /v1/ports/#12 ${patch('add', '/portgroup_uuid', '#20')}
GET /v1/portgroups/#20/ports
GET /v1/ports?portgroup=bond0
DELETE /v1/portgroups/bond0 ! no-500
PATCH /v1/ports/#11 ${patch('remove', '/portgroup_uuid')}
DELETE /v1/portgroups/bond0
DELETE /v1/ports/#12
DELETE /v1/ports/#12
27,28 GET /v1/nodes/three/vifs
POST /v1/nodes/three/vifs {"id": "#30"}
POST /v1/nodes/three/vifs {}
DELETE /v1/nodes/three/vifs/#30

31,32 GET /v1/volume
GET /v1/nodes/three/volume
POST /v1/volume/connectors {"uuid": "#40", "node_uuid": "#3", "type": "iqn", "connector_id": "iqn.2026-01.test:a"}
POST /v1/volume/connectors {"node_uuid": "#3", "type": "iqn", "connector_id": "iqn.2026-01.test:a"}
POST /v1/volume/connectors {"node_uuid": "#3", "type": "iqn"}
GET /v1/volume/connectors?detail=true
GET /v1/nodes/#3/volume/connectors
GET /v1/nodes/three/volume/connectors ! names-everywhere
POST /v1/volume/targets {"uuid": "#41", "node_uuid": "#3", "volume_type": "iscsi", "boot_index": 0, "volume_id": "v", "properties": {"auth_password": "x"}}
POST /v1/volume/targets {"node_uuid": "#3", "volume_type": "iscsi", "boot_index": 0, "volume_id": "w"}
GET /v1/volume/targets/#41
GET /v1/volume/targets?node=three
PATCH /v1/volume/targets/#41 ${patch('add', '/extra/a', 1)}
PUT /v1/nodes/three/states/power ${verb('power off')}
PATCH /v1/volume/targets/#41 ${patch('add', '/extra/a', 1)}
DELETE /v1/volume/targets/#41
DELETE /v1/volume/connectors/#40

54,55 POST /v1/deploy_templates {"uuid": "#60", "name": "CUSTOM_T", "steps": [${TEMPLATE_STEP}]}
POST /v1/deploy_templates {"name": "CUSTOM_T", "steps": [${TEMPLATE_STEP}]}
POST /v1/deploy_templates {"name": "lower", "steps": [${TEMPLATE_STEP}]}
POST /v1/deploy_templates {"name": "CUSTOM_U", "steps": []}
POST /v1/deploy_templates {"name": "CUSTOM_U", "steps": [${TEMPLATE_STEP}, ${TEMPLATE_STEP}]}
54,55 GET /v1/deploy_templates
GET /v1/deploy_templates/CUSTOM_T
PATCH /v1/deploy_templates/CUSTOM_T ${patch('replace', '/steps/0/priority', 7)}
DELETE /v1/deploy_templates/CUSTOM_T
53,54 POST /v1/events {"events": [{"event": "network.bind_port", "port_id": "#30", "mac_address": "52:54:00:aa:00:01", "status": "ACTIVE"}]}
POST /v1/events {"events": [{"event": "nope"}]}

1,12,75 GET /v1/nodes/#3/states
GET /v1/nodes/three/validate
GET /v1/nodes/four/validate
PUT /v1/nodes/three/states/power ${verb('power on')}
GET /v1/nodes/three/states
PUT /v1/nodes/three/states/power ${verb('rebooting')}
26,27 PUT /v1/nodes/three/states/power ${verb('soft power off')}
GET /v1/nodes/three/states
PUT /v1/nodes/three/states/power ${verb('sideways')}
PUT /v1/nodes/three/states/power ${verb('power on', { timeout: 0 })}
PUT /v1/nodes/three/states/power {}
GET /v1/nodes/three/management/boot_device
GET /v1/nodes/three/management/boot_device/supported
PUT /v1/nodes/three/management/boot_device {"boot_device": "pxe", "persistent": true}
PUT /v1/nodes/three/management/boot_device {"boot_device": "tape"}
28 PUT /v1/nodes/three/management/inject_nmi {}
PUT /v1/nodes/three/management/inject_nmi {} ! fuller-fakes
GET /v1/nodes/three/management/indicators
GET /v1/nodes/three/management/indicators/led@system
GET /v1/nodes/three/management/indicators/nope@system
GET /v1/nodes/three/management/indicators/malformed
PUT /v1/nodes/three/management/indicators/led@system {"state": "off"} ! fuller-fakes
75 PUT /v1/nodes/three/states/boot_mode ${verb('uefi')}
PUT /v1/nodes/three/states/boot_mode ${verb('nope')}
PUT /v1/nodes/three/states/secure_boot ${verb('nope')}
GET /v1/nodes/three/states/console
PUT /v1/nodes/three/states/console {"enabled": true}
GET /v1/nodes/three/states/console
PUT /v1/nodes/three/states/console {"enabled": "false"}
PUT /v1/nodes/four/states/console {"enabled": true}
11,12 PUT /v1/nodes/three/states/raid {"logical_disks": [{"raid_level": "1", "size_gb": 100}]}
PUT /v1/nodes/three/states/raid {"logical_disks": [{"raid_level": "7", "size_gb": 100}]}
PUT /v1/nodes/three/states/raid {"logical_disks": []}
PUT /v1/nodes/four/states/raid {"logical_disks": [{"raid_level": "1", "size_gb": 100}]}
PUT /v1/nodes/three/states/raid {}
GET /v1/nodes/three/vendor_passthru/methods
POST /v1/nodes/three/vendor_passthru?method=third_method_sync {"bar": "meow"}
POST /v1/nodes/three/vendor_passthru?method=second_method {"bar": "x"}
POST /v1/nodes/three/vendor_passthru?method=second_method {}
GET /v1/nodes/three/vendor_passthru?method=second_method
POST /v1/nodes/three/vendor_passthru?method=nope {}
POST /v1/nodes/three/vendor_passthru {}

PUT /v1/nodes/three/states/provision ${verb('active')}
PUT /v1/nodes/three/states/provision ${verb('sideways')}
PUT /v1/nodes/three/states/provision {}
3,4 PUT /v1/nodes/#3/states/provision ${verb('manage')}
GET /v1/nodes/three/states
5,6 PUT /v1/nodes/three/states/provision ${verb('inspect')}
GET /v1/nodes/three?fields=provision_state,inspection_started_at,inspection_finished_at
80,81 GET /v1/nodes/three/inventory
PUT /v1/nodes/three/states/provision ${verb('abort')}
PUT /v1/nodes/three/states/provision ${verb('clean')}
PUT /v1/nodes/three/states/provision ${verb('clean', { clean_steps: [{ interface: 'nope', step: 'x' }] })}
PUT /v1/nodes/three/states/provision ${verb('provide', { clean_steps: [BIOS] })}
14,15 PUT /v1/nodes/three/states/provision ${verb('clean', { clean_steps: [BIOS] })}
39,40,74 GET /v1/nodes/three/bios
73,74 GET /v1/nodes/three/bios?detail=true
GET /v1/nodes/three/bios?fields=name,read_only
73,74 GET /v1/nodes/three/bios/Turbo
GET /v1/nodes/three/bios/Nope
PUT /v1/nodes/three/states/provision ${verb('provide')}
1,2 GET /v1/nodes/#3/states

51,52 GET /v1/allocations
51,52 POST /v1/allocations {"uuid": "#80", "name": "web", "resource_class": "large", "traits": ["CUSTOM_A"], "candidate_nodes": ["three"]}
59,60 GET /v1/allocations/web
GET /v1/nodes/three?fields=allocation_uuid,instance_uuid,instance_info
GET /v1/nodes/three/allocation
GET /v1/nodes/four/allocation
POST /v1/allocations {"uuid": "#81", "resource_class": "large"}
GET /v1/allocations?state=error
GET /v1/allocations?node=three
GET /v1/allocations?node=nobody
POST /v1/allocations {}
POST /v1/allocations {"resource_class": "large", "name": "web"}
POST /v1/allocations {"resource_class": "large", "name": "has space"}
POST /v1/allocations {"resource_class": "large", "candidate_nodes": ["nobody"]}
POST /v1/allocations {"resource_class": "large", "traits": ["lower"]}
59 POST /v1/allocations {"resource_class": "large", "owner": "p"}
57 POST /v1/allocations {"node": "three"}
56,57 PATCH /v1/allocations/web ${patch('add', '/extra/a', 1)}
PATCH /v1/allocations/web ${patch('replace', '/resource_class', 'small')}
DELETE /v1/allocations/#81

PUT /v1/nodes/three/states/provision ${verb('active', { rescue_password: 'x' })}
PUT /v1/nodes/three/states/provision ${verb('active', { configdrive: 'not base64!' })}
55 PUT /v1/nodes/three/states/provision ${verb('active', { configdrive: { user_data: 'x' } })}
68 PUT /v1/nodes/three/states/provision ${verb('active', { deploy_steps: [{ ...BIOS, priority: 1 }] })}
72,73 PUT /v1/nodes/three/states/provision ${verb('deploy')}
GET /v1/nodes/three/states
DELETE /v1/allocations/web
DELETE /v1/nodes/three
PATCH /v1/nodes/three ${patch('replace', '/resource_class', 'small')}
PATCH /v1/nodes/three ${patch('replace', '/bios_interface', 'no-bios')}
PATCH /v1/nodes/three ${patch('remove', '/instance_uuid')}
PATCH /v1/nodes/three ${patch('add', '/protected', true)}
PUT /v1/nodes/three/states/provision ${verb('deleted')}
PUT /v1/nodes/three/states/provision ${verb('rebuild')}
PATCH /v1/nodes/three ${patch('replace', '/protected', false)}
34,35 PUT /v1/nodes/three/states/provision ${verb('rebuild', { configdrive: 'aGk=' })}
PUT /v1/nodes/three/states/provision ${verb('rescue')}
37,38 PUT /v1/nodes/three/states/provision ${verb('rescue', { rescue_password: 'x' })}
GET /v1/nodes/three/states
PUT /v1/nodes/three/states/provision ${verb('unrescue')}
PUT /v1/nodes/three/states/provision ${verb('deleted')}
GET /v1/nodes/three
GET /v1/allocations/web
77 GET /v1/nodes/three/history
GET /v1/nodes/three/history ! full-history
GET /v1/nodes/three/history/11111111-1111-4111-8111-111111111111

PUT /v1/nodes/four/states/provision ${verb('manage')}
PUT /v1/nodes/four/states/provision ${verb('inspect')}
PUT /v1/nodes/four/states/provision ${verb('clean', { clean_steps: [BIOS] })}
DELETE /v1/nodes/four/maintenance
16,17 PUT /v1/nodes/four/states/provision ${verb('adopt')}
POST /v1/allocations {"uuid": "#82", "node": "four"}
GET /v1/nodes/four?fields=provision_state,allocation_uuid,instance_uuid
PUT /v1/nodes/#2/states/provision ${verb('manage')}
PUT /v1/nodes/#2/states/provision ${verb('clean', { clean_steps: [{ interface: 'bios', step: 'nope' }] })} ! refused-at-once

21,22 GET /v1/lookup?addresses=52:54:00:aa:00:01
GET /v1/lookup
21 POST /v1/heartbeat/three {"callback_url": "http://127.0.0.1:9", "agent_token": "x"}
POST /v1/heartbeat/three {"callback_url": "http://127.0.0.1:9"}
POST /v1/heartbeat/nobody {"callback_url": "http://127.0.0.1:9", "agent_token": "x"}

DELETE /v1/nodes/three
DELETE /v1/nodes/three
GET /v1/ports/#11
DELETE /v1/chassis/#50
`;
