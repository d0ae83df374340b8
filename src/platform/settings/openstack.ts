import * as z from 'zod';
import { commaList, flag, httpUrl, integer } from '../../model/parse.ts';
import { alsoNamed, optional, seconds, secondsOrOff, setting, text } from './declare.ts';

const timeout = (fallback: string) =>
  setting(
    z.preprocess((value) => Math.ceil(Number(value)), seconds),
    fallback,
    'Seconds that one request may take.',
  );

/** How to find and log in to one service. As in Ironic, each section has all of these for itself. */
export const SERVICE_SETTINGS = {
  auth_type: optional(text, '`password`, `v3password`, `v3applicationcredential` or `none`.'),
  auth_url: optional(httpUrl, "Keystone's URL, with or without `/v3`."),
  username: optional(text, 'The service user.'),
  user_id: optional(text, 'In place of its name and domain.'),
  password: optional(text, 'Its password.'),
  user_domain_name: optional(text, 'Its domain. By default the one with the id `default`.'),
  user_domain_id: optional(text, 'The same by id.'),
  project_name: optional(text, 'The project to log in to.'),
  project_id: optional(text, 'In place of its name and domain.'),
  project_domain_name: optional(text, 'Its domain. By default the one with the id `default`.'),
  project_domain_id: optional(text, 'The same by id.'),
  system_scope: optional(text, '`all` logs in to the system, and not to a project.'),
  application_credential_id: optional(text, 'In place of a user and a password.'),
  application_credential_secret: optional(text, 'Its secret.'),
  endpoint_override: optional(httpUrl, "The service's URL, in place of the catalog's."),
  region_name: optional(text, 'The region in the catalog.'),
  valid_interfaces: setting(commaList, 'internal,public', "The catalog's interfaces, best first."),
  cafile: optional(text, 'The CAs that vouch for the service and for Keystone.'),
  insecure: setting(flag, 'false', 'Take any certificate.'),
  timeout: timeout('30'),
} as const;

const network = (work: string, otherwise: string) =>
  optional(text, `The name or UUID of the network for ${work}. ${otherwise}`);
const groups = () => setting(commaList, '', 'The UUIDs of security groups for ports there.');
const SAME = 'For the `neutron` interface, by default `provisioning_network`.';

export const OPENSTACK_SETTINGS = {
  keystone_authtoken: {
    ...SERVICE_SETTINGS,
    www_authenticate_uri: alsoNamed(
      optional(httpUrl, 'Where callers without a token are sent. By default `auth_url`.'),
      '[keystone_authtoken] auth_uri',
    ),
    token_cache_time: setting(
      integer(-1, 86_400),
      '300',
      'Seconds for which a good token is remembered, and so outlasts its revocation. -1 or 0 asks every time.',
    ),
    service_token_roles: setting(commaList, 'service', 'Roles whose `X-Service-Token` lets an expired token in.'),
  },
  glance: {
    ...SERVICE_SETTINGS,
    swift_temp_url_key: optional(text, "Signs temporary URLs. By default it is read from Swift's account."),
    swift_temp_url_duration: setting(seconds, '1200', 'Seconds within which a machine must start its download.'),
    swift_endpoint_url: optional(httpUrl, "Swift as machines reach it. By default `[swift]`'s endpoint."),
    swift_api_version: setting(text, 'v1', 'The first part of the path.'),
    swift_account: optional(text, "The account that holds Glance's images. By default that of `[swift]`'s project."),
    swift_account_prefix: setting(z.string(), 'AUTH', "What comes before a project's id in an account's name."),
    swift_container: setting(text, 'glance', 'The container.'),
    swift_store_multiple_containers_seed: setting(integer(0, 32), '0', "As in Glance's own settings."),
  },
  swift: SERVICE_SETTINGS,
  neutron: {
    ...SERVICE_SETTINGS,
    // Neutron may configure a switch before it answers.
    timeout: alsoNamed(timeout('45'), '[neutron] request_timeout'),
    provisioning_network: network('deploying', 'The `neutron` interface needs it.'),
    provisioning_network_security_groups: groups(),
    cleaning_network: network('cleaning', SAME),
    cleaning_network_security_groups: groups(),
    inspection_network: network('inspection', SAME),
    inspection_network_security_groups: groups(),
    servicing_network: network('servicing', SAME),
    servicing_network_security_groups: groups(),
    rescuing_network: network('rescue', 'It has no default, since tenants log in there.'),
    rescuing_network_security_groups: groups(),
    add_all_ports: setting(flag, 'false', 'Ports without `pxe_enabled` join these networks too, with no address.'),
    fail_on_port_binding_failure: setting(
      flag,
      'true',
      'A port that Neutron cannot bind or make `ACTIVE` fails the work of a node with the `neutron` interface.',
    ),
    port_active_timeout: setting(
      secondsOrOff,
      '1000',
      "Seconds to wait for such a node's ports to become `ACTIVE`. 0 does not wait.",
    ),
    port_setup_delay: setting(secondsOrOff, '0', "Seconds to give Neutron's DHCP server to take up boot options."),
    leftover_port_interval: setting(
      secondsOrOff,
      '300',
      'Seconds between searches for ports of ours that no work needs. 0 turns it off.',
    ),
  },
  nova: {
    ...SERVICE_SETTINGS,
    send_power_notifications: setting(flag, 'true', "Tell Nova when an instance's machine goes on or off."),
  },
  dhcp: {
    dhcp_provider: setting(
      text,
      'neutron',
      "With `neutron`, and `[neutron]` set up, Neutron's ports get boot options.",
    ),
  },
} as const;
