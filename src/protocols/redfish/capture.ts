/** A copy of all that a BMC shows, fit to attach to a bug report: `{ path: resource }`, with no secrets. */

import type { Json, JsonObject } from '../../model/json.ts';
import { isObject } from '../../model/json.ts';
import { messageOf, upstream } from '../../model/problem.ts';
import { MASK, maskUrls } from '../../model/secrets.ts';
import { withoutFinalSlashes } from '../../model/url.ts';
import { linkKey } from './doc.ts';
import type { Service } from './service.ts';
import { fewAtOnce } from './service.ts';

const MAX_RESOURCES = 20_000;
const LOG_ENTRIES_KEPT = 5;
const NEXT_PAGE = 'Members@odata.nextLink';
const LINK_KEYS = ['@odata.id', '@Redfish.ActionInfo', 'Uri', NEXT_PAGE];
/** Schemas are the same everywhere, and a session's path may be its token. */
const LEFT_OUT = /\/(JsonSchemas|SchemaStore|\$metadata)|\/Sessions\/.|\.xml$/i;

const SECRET_NAME =
  /pass(word|phrase|wd|code)|secret|token|community|credential|salt|hash|signature|HttpHeaders|Licen[cs]e(String)?$|key(s|string|tab|_\w{4})?$/i;
/** What settings about secrets hold, as against the secrets themselves. */
const HARMLESS = /^(|(en|dis)abled?|(un)?locked|none|setup|always|yes|no|\/redfish\/.*)$/i;

function scrub(value: Json, secret: boolean, password: string): Json {
  if (Array.isArray(value)) return value.map((item) => scrub(item, secret, password));
  if (typeof value === 'string') {
    if ((secret && !HARMLESS.test(value)) || value.includes('PRIVATE KEY-----')) return MASK;
    // A short password, such as "admin", is also a part of many innocent words.
    if (password && (value === password || (password.length >= 8 && value.includes(password)))) return MASK;
    return maskUrls(value);
  }
  if (!isObject(value)) return value;
  const isSecret = (key: string): boolean => {
    if (key.includes('@') || key.startsWith('#')) return false;
    return secret || SECRET_NAME.test(key === 'CurrentValue' ? String(value.AttributeName) : key);
  };
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, scrub(item, isSecret(key), password)]));
}

export const withoutSecrets = (resource: JsonObject, password: string): JsonObject =>
  scrub(resource, false, password) as JsonObject;

function linksIn(value: Json): string[] {
  if (Array.isArray(value)) return value.flatMap(linksIn);
  if (!isObject(value)) return [];
  return Object.entries(value).flatMap(([key, item]) =>
    LINK_KEYS.includes(key) && typeof item === 'string' && item.startsWith('/') ? [item] : linksIn(item),
  );
}

function shortened(resource: JsonObject, path: string): JsonObject {
  const { [NEXT_PAGE]: _, Members, ...rest } = resource;
  if (/\/Sessions$/i.test(path)) return { ...rest, Members: [], 'Members@odata.count': 0 };
  if (!/\/Entries$/i.test(path) || !Array.isArray(Members)) return resource;
  const kept = Members.slice(0, LOG_ENTRIES_KEPT);
  return { ...rest, Members: kept, 'Members@odata.count': kept.length };
}

interface Capture {
  readonly resources: Record<string, JsonObject>;
  /** Why each resource that could not be read was not. */
  readonly failures: readonly string[];
}

/** Follows every link from the root. It sends nothing but GET. */
export async function capture(service: Service, password: string): Promise<Capture> {
  const found: [string, JsonObject][] = [];
  const failures: string[] = [];
  const seen = new Set<string>();
  const isNew = (link: string): boolean => !LEFT_OUT.test(link) && seen.size < seen.add(linkKey(link)).size;
  const visit = async (link: string): Promise<string[]> => {
    const path = withoutFinalSlashes(link.replace(/#.*/, ''));
    try {
      const resource = shortened((await service.get(link)).json, path);
      found.push([path, withoutSecrets(resource, password)]);
      return linksIn(resource);
    } catch (error) {
      failures.push(messageOf(error));
      return [];
    }
  };
  for (let links = [service.client.rootPath].filter(isNew); links.length > 0; ) {
    if (seen.size > MAX_RESOURCES) throw upstream(`${service.name} links to more than ${MAX_RESOURCES} resources.`);
    links = (await fewAtOnce(links, visit)).flat().filter(isNew);
  }
  return { resources: Object.fromEntries(found.sort(([a], [b]) => (a < b ? -1 : 1))), failures };
}
