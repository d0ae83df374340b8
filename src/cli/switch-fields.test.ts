import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch } from '../../test/support/scratch.ts';
import { fieldsOf } from './switch-fields.ts';

test('a new SNMP v3 password does not become a community, and keeps its hash', async () => {
  const snmpSecretFile = join(scratch(), 'secret');
  writeFileSync(snmpSecretFile, 'new secret\n');
  const snmpAfter = async (options, username = 'reader') => {
    const snmp = { version: '3', port: 161, username, auth: 'sha256' };
    return (await fieldsOf({ snmpSecretFile, ...options }, { snmp })).snmp;
  };
  await expect(snmpAfter({})).rejects.toThrow('Give --snmp-user reader too');
  expect(await snmpAfter({ snmpUser: 'reader' })).toMatchObject({ auth: 'sha256', password: 'new secret' });
  const community = { version: '2c', port: 161, community: 'new secret' };
  expect([await snmpAfter({ clear: ['snmp'] }), await snmpAfter({}, 'rackwake')]).toEqual([community, community]);
});
