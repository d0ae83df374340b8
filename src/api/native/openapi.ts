/** The OpenAPI document, made from the routes' own declarations. Loaded by the first request for it. */
import { STATUS_CODES } from 'node:http';
import * as z from 'zod';
import type { Json, JsonObject } from '../../model/json.ts';
import { isObject } from '../../model/json.ts';
import { jsonObject } from '../../model/parse.ts';
import { VERSION } from '../../platform/installation.ts';
import type { Route } from '../route.ts';
import { PUBLIC } from '../route.ts';
import { isIronicPath } from '../routing.ts';

const PARAMETER = /:(\w+)/g;
const JSON_TYPE = 'application/json';

const SHARED = {
  responses: {
    refusal: {
      description: 'A refusal or a failure',
      content: {
        [JSON_TYPE]: {
          schema: {
            type: 'object',
            properties: { error_message: { type: 'string', contentMediaType: JSON_TYPE } },
            required: ['error_message'],
          },
        },
      },
    },
  },
  securitySchemes: { basic: { type: 'http', scheme: 'basic' }, bearer: { type: 'http', scheme: 'bearer' } },
};

/** Drops the properties that came after a microversion. */
function narrow(schema: JsonObject, version: number): void {
  const { properties, required } = schema;
  if (!isObject(properties)) return;
  for (const [name, property] of Object.entries(properties)) {
    if (isObject(property) && Number(property.since) > version) delete properties[name];
  }
  if (Array.isArray(required)) schema.required = required.filter((name) => Object.hasOwn(properties, String(name)));
}

/** `titled` collects the schemas that have a title, which the document then holds once. */
function tidy(value: Json, version: number, titled: JsonObject): Json {
  if (Array.isArray(value)) return value.map((item) => tidy(item, version, titled));
  if (!isObject(value)) return value;
  narrow(value, version);
  // A property may be called `since` too, but then it holds a schema.
  const entries = Object.entries(value).filter(
    ([key, item]) => key !== '$schema' && (key !== 'since' || isObject(item)),
  );
  const schema = Object.fromEntries(entries.map(([key, item]) => [key, tidy(item, version, titled)]));
  const { title } = schema;
  if (typeof title !== 'string' || !/^\w+$/.test(title)) return schema;
  titled[title] ??= schema;
  return JSON.stringify(titled[title]) === JSON.stringify(schema) ? { $ref: `#/components/schemas/${title}` } : schema;
}

/** What goes over the wire is a schema's input, for answers too: a field reads as it is written. */
const toJsonSchema = (schema: z.ZodType): JsonObject =>
  z.toJSONSchema(schema, {
    io: 'input',
    unrepresentable: 'any',
    override({ zodSchema, jsonSchema }): void {
      if ((zodSchema as unknown) === jsonObject) jsonSchema.type = 'object';
    },
  }) as JsonObject;

/** A recursive schema refers to its own root and `$defs`. In the document, those need a place and a name. */
function hoist(schema: JsonObject, name: string): { root: JsonObject; parts: JsonObject } {
  const place = `#/components/schemas/${name}`;
  const text = JSON.stringify(schema);
  const { $defs = {}, ...root } = JSON.parse(
    text.replaceAll('"$ref":"#"', `"$ref":"${place}"`).replaceAll('"$ref":"#/$defs/', `"$ref":"${place}`),
  );
  const parts = Object.fromEntries(Object.entries<Json>($defs).map(([key, part]) => [name + key, part]));
  return { root, parts: text.includes('"$ref":"#"') ? { ...parts, [name]: root } : parts };
}

function operationOf(route: Route, describe: (schema: z.ZodType) => JsonObject): object {
  const { method, path, summary, rule, status = 200, query, body, answer, media = [] } = route;
  const inPath = [...path.matchAll(PARAMETER)].map(([, name]) => ({
    name,
    in: 'path',
    required: true,
    schema: { type: 'string' },
  }));
  const { properties, required } = query ? describe(query) : ({} as JsonObject);
  const inQuery = Object.entries(properties ?? {}).map(([name, schema]) => ({
    name,
    in: 'query',
    required: Array.isArray(required) && required.includes(name),
    schema,
  }));
  const content = Object.fromEntries(media.map((type): [string, object] => [type, { schema: { type: 'string' } }]));
  if (answer) content[JSON_TYPE] = { schema: describe(answer()) };
  else if (media.length === 0 && status < 202) content[JSON_TYPE] = { schema: {} };

  return {
    operationId: `${method.toLowerCase()}${path.replace(PARAMETER, 'by_$1').replace(/\W+/g, '_')}`.replace(
      /_$/,
      '_root',
    ),
    summary,
    tags: [/^\/(?:v1|api)\/([a-z_]+)/.exec(path)?.[1] ?? 'server'],
    ...(rule === PUBLIC ? { security: [] } : { 'x-policy-rules': [rule].flat() }),
    parameters: [...(isIronicPath(path) ? [{ $ref: '#/components/parameters/version' }] : []), ...inPath, ...inQuery],
    requestBody: body && {
      required: !body.safeParse({}).success,
      content: { [JSON_TYPE]: { schema: describe(body) } },
    },
    responses: {
      [status]: { description: STATUS_CODES[status], ...(Object.keys(content).length > 0 && { content }) },
      default: { $ref: '#/components/responses/refusal' },
    },
  };
}

export function openApiDocument(routes: readonly Route[], version: number, base: string): object {
  const schemas: JsonObject = {};
  function describe(schema: z.ZodType): JsonObject {
    const { root, parts } = hoist(toJsonSchema(schema), `part${Object.keys(schemas).length}`);
    Object.assign(schemas, tidy(parts, version, schemas));
    return tidy(root, version, schemas) as JsonObject;
  }
  const paths: Record<string, object> = {};
  for (const route of routes.filter(({ since = 0 }) => version >= since)) {
    const path = route.path.replace(PARAMETER, '{$1}');
    paths[path] = { ...paths[path], [route.method.toLowerCase()]: operationOf(route, describe) };
  }
  const microversion = `1.${version}`;
  const versionHeader = {
    name: 'X-OpenStack-Ironic-API-Version',
    in: 'header',
    required: true,
    schema: { type: 'string', enum: [microversion], default: microversion },
  };
  return {
    openapi: '3.1.0',
    info: {
      title: 'Rackwake',
      version: microversion,
      description: `The API of Rackwake ${VERSION}, with Ironic's routes as microversion ${microversion} has them.`,
    },
    servers: [{ url: base }],
    security: [{ basic: [] }, { bearer: [] }],
    paths,
    components: { ...SHARED, parameters: { version: versionHeader }, schemas },
  };
}
