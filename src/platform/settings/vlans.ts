import { textAs } from '../../model/parse.ts';
import { parseVlanRanges } from '../../model/vlans.ts';
import { optional, seconds, setting } from './declare.ts';
import { vlanId } from './netboot.ts';

export const VLAN_SETTINGS = {
  vlans: {
    provisioning: optional(vlanId, 'Where nodes with the `vlan` network interface are deployed. They need it.'),
    cleaning: optional(vlanId, 'Where they are cleaned. By default `provisioning`.'),
    inspection: optional(vlanId, 'Where they are inspected. By default `provisioning`.'),
    servicing: optional(vlanId, 'Where they are serviced. By default `provisioning`.'),
    rescue: optional(vlanId, 'Where they are rescued. It has no default, since tenants log in there.'),
    tenants: setting(
      textAs(parseVlanRanges, 'VLANs from 1 to 4094, such as 100-199, 300'),
      '',
      'The VLANs that instances may be put on, such as `100-199, 300`. Those above are never among them.',
    ),
    timeout: setting(seconds, '180', 'Seconds that a switch gets for a login, a change and saving it.'),
  },
} as const;
