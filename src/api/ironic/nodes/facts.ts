/** What was last read from a node's hardware. None of these routes calls it. */
import * as z from 'zod';
import type { BiosSetting } from '../../../model/facts.ts';
import { printable } from '../../../model/json.ts';
import { commaList, flag, jsonObject } from '../../../model/parse.ts';
import { invalid, notFound } from '../../../model/problem.ts';
import { readFacts } from '../../../store/facts.ts';
import type { Route, View } from '../../route.ts';
import { requireVersion } from '../../route.ts';
import { readRoute } from '../records.ts';
import { linksTo } from '../resource.ts';
import { NODE } from './resource.ts';

const REGISTRY_SINCE = 74;
const FIRMWARE_IDENTITY_SINCE = 114;

const BIOS_SUMMARY = ['name', 'value'];
const BIOS_FIELDS = [
  ...BIOS_SUMMARY,
  ...['attribute_type', 'allowable_values', 'lower_bound', 'upper_bound', 'min_length', 'max_length'],
  ...['read_only', 'reset_required', 'unique'],
];
const FIRMWARE_SUMMARY = ['component', 'initial_version', 'current_version', 'last_version_flashed'];
const FIRMWARE_IDENTITY = ['vendor', 'model', 'serial_number'];
const DATES = ['created_at', 'updated_at'];

const query = z.strictObject({ detail: flag.optional(), fields: commaList.optional() });

function chosenFields(
  { detail, fields }: z.output<typeof query>,
  summary: readonly string[],
  all: readonly string[],
): readonly string[] {
  if (detail && fields) throw invalid("Can't specify ?detail=True and fields in the same request.");
  const unknown = fields?.find((name) => !all.includes(name) && !DATES.includes(name));
  if (unknown) throw invalid(`Field "${printable(unknown, 80)}" is not one of: ${all.join(', ')}.`);
  return fields ?? (detail ? all : summary);
}

const pick = (item: object, names: readonly string[]): object =>
  Object.fromEntries([...names, ...DATES].map((name) => [name, item[name as keyof object] ?? null]));

const showSetting = (view: View, node: string, setting: BiosSetting, names: readonly string[]): object => ({
  ...pick({ ...setting, allowable_values: setting.allowable_values ?? [] }, names),
  links: linksTo(view, `nodes/${node}/bios/${encodeURIComponent(setting.name)}`),
});

export const NODE_FACT_ROUTES: readonly Route[] = [
  readRoute(NODE, {
    method: 'GET',
    path: '/bios',
    summary: "List a node's BIOS settings",
    since: 40,
    rule: 'baremetal:node:bios:get',
    query,
    answer: () => z.object({ bios: z.array(jsonObject) }),
    async handle({ uuid }, request) {
      if (request.search.size > 0 && request.version < REGISTRY_SINCE) {
        throw invalid(`Choosing the fields of BIOS settings needs API version 1.${REGISTRY_SINCE} or later.`);
      }
      const names = chosenFields(request.query, BIOS_SUMMARY, BIOS_FIELDS);
      const settings = (await readFacts(request.services.store.read, uuid, 'bios')) ?? [];
      return { body: { bios: settings.map((setting) => showSetting(request, request.param('node'), setting, names)) } };
    },
  }),

  readRoute(NODE, {
    method: 'GET',
    path: '/bios/:setting',
    summary: "Show one of a node's BIOS settings",
    since: 40,
    rule: 'baremetal:node:bios:get',
    answer: () => z.record(z.string(), jsonObject),
    async handle({ uuid }, request) {
      const name = request.param('setting');
      const setting = (await readFacts(request.services.store.read, uuid, 'bios'))?.find((each) => each.name === name);
      if (!setting) throw notFound(`Node ${uuid} doesn't have a BIOS setting "${printable(name, 255)}".`);
      return {
        body: {
          [name]: showSetting(request, uuid, setting, request.version < REGISTRY_SINCE ? BIOS_SUMMARY : BIOS_FIELDS),
        },
      };
    },
  }),

  readRoute(NODE, {
    method: 'GET',
    path: '/firmware',
    summary: "List a node's firmware components",
    since: 86,
    rule: 'baremetal:node:firmware:get',
    query,
    answer: () => z.object({ firmware: z.array(jsonObject) }),
    async handle({ uuid }, request) {
      const identity = request.query.fields?.find((name) => FIRMWARE_IDENTITY.includes(name));
      if (identity) requireVersion(request, FIRMWARE_IDENTITY_SINCE, `the field "${identity}"`);
      const all =
        request.version < FIRMWARE_IDENTITY_SINCE ? FIRMWARE_SUMMARY : [...FIRMWARE_SUMMARY, ...FIRMWARE_IDENTITY];
      const names = chosenFields(request.query, all, all);
      const components = (await readFacts(request.services.store.read, uuid, 'firmware')) ?? [];
      return { body: { firmware: components.map((component) => pick(component, names)) } };
    },
  }),
];
