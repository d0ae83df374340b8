import type { Json, JsonObject } from '../../model/json.ts';
import { isObject, own, printable } from '../../model/json.ts';
import type { Health } from '../../model/node.ts';
import { withoutFinalSlashes } from '../../model/url.ts';

/** Firmware gets the case of a name wrong often enough to allow for it. */
function field(object: JsonObject, name: string): Json | undefined {
  const exact = own(object, name);
  if (exact !== undefined) return exact;
  const wanted = name.toLowerCase();
  const key = Object.keys(object).find((each) => each.length === name.length && each.toLowerCase() === wanted);
  return key === undefined ? undefined : object[key];
}

function linkIn(value: Json | undefined): string | undefined {
  const link = isObject(value) ? (value['@odata.id'] ?? value.href) : value;
  return typeof link === 'string' && /^(\/|https?:)/i.test(link) ? link : undefined;
}

/** What two spellings of one link have in common. iLO links to both `Systems/1` and `systems/1/`. */
export const linkKey = (link: string): string =>
  withoutFinalSlashes(link.replace(/^https?:\/\/[^/]*|#.*/gi, '')).toLowerCase();

export const lastSegment = (link: string): string => withoutFinalSlashes(link).split('/').at(-1) ?? '';

export const sameWord = (a: string | undefined, b: string | undefined): boolean =>
  a !== undefined && a.toLowerCase() === b?.toLowerCase();

const HEALTHS: readonly Health[] = ['OK', 'Warning', 'Critical'];
export const healthFrom = (word: string | undefined): Health | null =>
  HEALTHS.find((each) => sameWord(each, word)) ?? null;

/**
 * A Redfish resource, or a part of one. Firmware omits what the standard promises, or sends null or another type for
 * it. All of these read as `undefined` or as empty, so that one odd field never costs the rest.
 */
export class Doc {
  readonly json: JsonObject;
  /** Where the resource was read from. */
  readonly path: string;
  readonly etag: string | undefined;

  constructor(json: Json | undefined, path = '', etag?: string) {
    this.json = isObject(json) ? json : {};
    this.path = path;
    this.etag = etag;
  }

  at(...names: string[]): Json | undefined {
    let value: Json | undefined = this.json;
    for (const name of names) value = isObject(value) ? field(value, name) : undefined;
    return value ?? undefined;
  }

  /** Trimmed, and fit to store and print. */
  text(...names: string[]): string | undefined {
    const value = this.at(...names);
    return typeof value === 'string' || typeof value === 'number'
      ? printable(String(value)).trim() || undefined
      : undefined;
  }

  number(...names: string[]): number | undefined {
    const value = this.at(...names);
    const number = typeof value === 'string' && value.trim() ? Number(value) : value;
    return typeof number === 'number' && Number.isFinite(number) ? number : undefined;
  }

  flag(...names: string[]): boolean | undefined {
    const value = String(this.at(...names)).toLowerCase();
    return value === 'true' ? true : value === 'false' ? false : undefined;
  }

  /** A lone value counts as a list of one. */
  list(...names: string[]): Json[] {
    const value = this.at(...names);
    return (Array.isArray(value) ? value : [value ?? null]).filter((item) => item !== null);
  }

  words(...names: string[]): string[] {
    return this.list(...names).filter((item) => typeof item === 'string');
  }

  part(...names: string[]): Doc {
    return new Doc(this.at(...names), this.path);
  }

  parts(...names: string[]): Doc[] {
    return this.list(...names)
      .filter(isObject)
      .map((item) => new Doc(item, linkIn(item) ?? this.path));
  }

  links(...names: string[]): string[] {
    const links = this.list(...names).flatMap((item) => linkIn(item) ?? []);
    return [...new Map(links.map((link) => [linkKey(link), link])).values()];
  }

  /** A link by that name, at the top or under `Links`: firmware puts some on the wrong side. */
  link(...names: string[]): string | undefined {
    return this.links(...names)[0] ?? this.links('Links', ...names)[0];
  }

  /** Such as `ComputerSystem.Reset`. */
  action(name: string): Doc | undefined {
    return [`#${name}`, name].map((key) => this.part('Actions', key)).find((action) => action.link('target'));
  }

  get id(): string {
    return this.text('Id') ?? lastSegment(this.path);
  }

  /** An empty socket, bay or slot. */
  get absent(): boolean {
    return sameWord(this.text('Status', 'State'), 'Absent');
  }

  get health(): Health | null {
    return healthFrom(this.text('Status', 'Health'));
  }

  /** The resource that takes changes to this one, which then wait for a boot. */
  get settingsLink(): string | undefined {
    return this.link('@Redfish.Settings', 'SettingsObject');
  }
}
