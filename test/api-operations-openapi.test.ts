import { Validator } from '@seriousme/openapi-schema-validator';
import { expect, test } from 'vitest';
import { testServer } from './support/server.ts';

test.each(['1.1', '1.82', 'latest'])('an independent validator accepts the OpenAPI document of %s', async (version) => {
  const { ok } = await testServer();
  expect(await new Validator().validate(await ok('GET', `/api/openapi.json?version=${version}`))).toEqual({
    valid: true,
  });
});
