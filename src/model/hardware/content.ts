/** What administrators define: profiles, tasks, parameters and firmware releases. */
import * as z from 'zod';
import { conditions } from '../inspection/rule.ts';
import { isObject } from '../json.ts';
import { flag, httpUrl, integer, jsonObject, jsonValue } from '../parse.ts';
import type { Sealed } from '../secrets.ts';
import { releaseEntry } from './flash.ts';
import { toolFile } from './parameters.ts';
import { closed, contentName, text } from './schemas.ts';

const DAY_IN_SECONDS = 86_400;

const common = { name: contentName, description: z.string().max(2000).optional() };
const names = z.array(text).max(100).default([]);

const profile = closed({
  kind: z.literal('profile'),
  ...common,
  params: jsonObject.default({}),
  /** Further profiles, below its own parameters. */
  profiles: names,
  /** It attaches itself to each machine for which all of these hold. */
  match: conditions.optional(),
  /** The node that it was made from, if a baseline made it. */
  baseline_of: z.string().optional(),
});

const task = closed({
  kind: z.literal('task'),
  ...common,
  script: z.string().min(1).max(256_000).optional(),
  /** With an image, the script runs in a container on the conductor. */
  image: z
    .string()
    .regex(/^\w[\w./:@-]*$/, 'must name a container image')
    .optional(),
  /** In place of a script. */
  url: httpUrl.optional(),
  prerequisites: names,
  params: names,
  outputs: names,
  files: z.array(toolFile).default([]),
  timeout: integer(1, DAY_IN_SECONDS).default(1800),
  /** Running it twice does no harm. */
  repeatable: flag.default(false),
  destroys_data: flag.default(false),
})
  .refine(({ script, url }) => !script !== !url, 'needs either script or url')
  .refine(({ image, url }) => !(image && url), 'takes no image with url')
  .refine(({ image, url, files }) => files.length === 0 || !(image ?? url), 'takes files only if it runs on the agent');

const param = closed({
  kind: z.literal('param'),
  ...common,
  name: z.string().regex(/^[a-z][a-z0-9/_-]{0,127}$/, 'must be lower-case letters, digits, hyphens and slashes'),
  /** A JSON Schema. */
  schema: jsonObject.default({}),
  default: jsonValue.optional(),
  secret: flag.default(false),
});

const release = closed({ kind: z.literal('release'), ...common, firmware: z.array(releaseEntry).min(1).max(5000) });

export const SCHEMAS = { profile, task, param, release } as const;

export type Kind = keyof typeof SCHEMAS;
export const KINDS = Object.keys(SCHEMAS) as Kind[];
export type Item<K extends Kind = Kind> = z.output<(typeof SCHEMAS)[K]>;
export type Profile = Item<'profile'>;
export type CustomTask = Item<'task'>;

export const keyOf = ({ kind, name }: Pick<Item, 'kind' | 'name'>): string => `${kind} ${name}`;

export const runsOnAgent = ({ image, url }: CustomTask): boolean => !image && !url;

/** Every item is sealed: a script or a URL may hold a secret as well as a parameter may. */
export interface StoredItem {
  readonly name: string;
  readonly pack: string | null;
  readonly body: Sealed;
}

/** What Digital Rebar adds to an export, for its own screens and bookkeeping. */
const PASSED_OVER = /^(meta|documentation|available|validated|errors|readonly|endpoint|bundle|partial)$/;

/** Takes Digital Rebar's capitals. */
export function inOurSpelling(given: unknown): unknown {
  if (!isObject(given)) return given;
  const fields = Object.entries(given).map(([key, value]) => [key.toLowerCase(), value] as const);
  return Object.fromEntries(fields.filter(([key, value]) => value !== null && !PASSED_OVER.test(key)));
}
