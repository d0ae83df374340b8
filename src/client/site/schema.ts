/** The JSON Schema of a site's file, for editors. It is looser than `apply`, which first works out ranges and references. */
import * as z from 'zod';
import type { Json, JsonObject } from '../../model/json.ts';
import { isObject } from '../../model/json.ts';
import { siteNode, siteShape } from '../../model/site.ts';

const reference = (key: string): JsonObject => ({
  type: 'object',
  properties: { [key]: { type: 'string' } },
  required: [key],
  additionalProperties: false,
});

function loosened(schema: Json, key = ''): Json {
  if (Array.isArray(schema)) return schema.map((each) => loosened(each));
  if (!isObject(schema)) return schema;
  const { description } = schema;
  if (schema.type === 'string' && !schema.enum && !schema.const)
    return { $ref: '#/$defs/text', ...(description && { description }) };
  const inner = Object.fromEntries(Object.entries(schema).map(([name, value]) => [name, loosened(value, name)]));
  // The schema describes what parsing gives, in which a field with a default is always there.
  const { properties, required } = schema;
  if (isObject(properties) && Array.isArray(required))
    inner.required = required.filter((name) => !Object.hasOwn(properties[String(name)] as JsonObject, 'default'));
  // A port may be just its MAC.
  return key === 'ports' && inner.items
    ? { ...inner, items: { anyOf: [{ $ref: '#/$defs/text' }, inner.items] } }
    : inner;
}

export function siteSchema(): JsonObject {
  const file = siteShape.extend({
    defaults: siteNode.describe('For every node of every file').optional(),
    $schema: z.string().optional(),
  });
  return {
    ...(loosened(z.toJSONSchema(file, { io: 'output', unrepresentable: 'any' }) as JsonObject) as JsonObject),
    title: 'A Rackwake site',
    $defs: { text: { anyOf: [{ type: 'string' }, { type: 'number' }, reference('from_env'), reference('from_file')] } },
  };
}
