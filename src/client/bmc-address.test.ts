import { expect, test } from 'vitest';
import { bmcAddressesOf, isSameMachine, showBmc } from '../drivers/bmc-address.ts';

const at = (driver_info) => bmcAddressesOf({ driver: 'redfish', driver_info });

test.each([
  [{ ipmi_address: 'bmc', ipmi_port: 6230 }, ['bmc:6230']],
  [{ ipmi_address: 'bmc', drac_address: 'bmc', drac_port: '8443' }, ['bmc:8443', 'bmc']],
  [{ redfish_address: 'https://proxy/rack1/redfish/v1/Systems/2', redfish_auth_type: 'wrong' }, ['proxy/rack1/2']],
  [{ ovirt_address: 'engine', ovirt_vm_name: 'vm' }, ['engine/vm']],
  [{ redfish_address: 'not an address' }, []],
  ['******', []],
])('%j is shown as %j', (info, shown) => expect(at(info).map(showBmc)).toEqual(shown));

const system = (redfish_system_id) => ({ redfish_address: 'bmc', redfish_system_id });

test.each([
  [{ ipmi_address: 'BMC' }, { ipmi_address: 'bmc', ipmi_port: '623' }, true],
  [{ ipmi_address: 'bmc' }, { ipmi_address: 'bmc', ipmi_port: 624 }, false],
  [{ ipmi_address: '::1' }, { redfish_address: 'https://[::1]:443/' }, true],
  [{ ipmi_address: 'bmc', ipmi_port: 8000 }, { redfish_address: 'bmc:8000' }, false],
  [{ ilo_address: 'bmc' }, system('1'), true],
  [system('/redfish/v1/Systems/1/'), system(1), true],
  [system('1'), system('2'), false],
])('%j and %j are one machine: %s', (a, b, same) => expect(isSameMachine(at(a)[0], at(b)[0])).toBe(same));
