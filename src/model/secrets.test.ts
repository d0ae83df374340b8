import { expect, test } from 'vitest';
import { secretsIn } from './secrets.ts';

test('a count or a switch with "password" in its name is not searched for in messages', () => {
  const Attributes = { MinPasswordLength: 8, PasswordStatus: true, SetupPassword: 'hunter2', AdminPassword: '4711' };
  expect(secretsIn({ Attributes })).toEqual(['hunter2', '4711']);
});
