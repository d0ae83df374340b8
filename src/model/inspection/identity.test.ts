import { expect, test } from 'vitest';
import { bmcHostsOf } from './identity.ts';

test("a BMC's host is found under every vendor's key", () => {
  const info = { redfish_address: 'https://bmc.example:8443/', xclarity_manager_ip: '192.0.2.7', ipmi_username: 'a' };
  expect(bmcHostsOf(info)).toEqual(['bmc.example', '192.0.2.7']);
});
