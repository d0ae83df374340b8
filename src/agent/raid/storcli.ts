/** MegaRAID controllers, through the JSON output of Broadcom's storcli or of perccli, which is Dell's build of it. */
import { existsSync } from 'node:fs';
import * as z from 'zod';
import type { Json, JsonObject } from '../../model/json.ts';
import { isObject, own, printable, tryParseJson } from '../../model/json.ts';
import { jsonObject, jsonValue, parse } from '../../model/parse.ts';
import { upstream } from '../../model/problem.ts';
import { MEGARAID_LEVELS } from '../../model/raid/in-band.ts';
import type { Controller, Drive, PlannedVolume, Volume } from '../../model/raid.ts';
import { GiB, KiB } from '../../model/size.ts';
import type { System } from '../system.ts';

const PROGRAMS = ['storcli', 'perccli'].flatMap((tool) =>
  [`/opt/MegaRAID/${tool}`, '/usr/local/sbin', '/usr/local/bin', '/usr/sbin', '/usr/bin'].flatMap((folder) => [
    `${folder}/${tool}64`,
    `${folder}/${tool}`,
  ]),
);

export interface MegaRaid extends Controller {
  /** The program that sees it. */
  readonly program: string;
  /** The drives that it passes straight to the OS. */
  readonly passedThrough: readonly string[];
  /** What Linux calls each volume, by its id. Only newer versions of the tool say. */
  readonly osNames: Readonly<Record<string, string | undefined>>;
}

type Tool = Pick<MegaRaid, 'program'>;

const answer = z.object({
  Controllers: z.tuple([
    z.object({
      'Command Status': z.object({
        Status: z.string(),
        Description: z.string().default(''),
        'Detailed Status': jsonValue.optional(),
      }),
      'Response Data': jsonObject.default({}),
    }),
  ]),
});

/** `partly` takes what there is from a command that fails for some drives. */
async function ask(system: System, { program }: Tool, words: readonly string[], partly = false): Promise<JsonObject> {
  // It explains a failure in its JSON, which would be lost if its exit status counted.
  const printed = await system.run('sh', ['-c', '"$0" "$@" 2>&1 || true', program, ...words, 'J']);
  const command = `${program} ${words.join(' ')}`;
  const json = tryParseJson(printed.slice(printed.indexOf('{'), printed.lastIndexOf('}') + 1));
  if (json === undefined) throw upstream(`${command} gave no JSON: ${printable(printed, 300)}`);
  const [{ 'Command Status': status, 'Response Data': data }] = parse(answer, json, command).Controllers;
  if (status.Status === 'Success' || partly) return data;
  const details = [status['Detailed Status']].flat().flatMap((each) => (isObject(each) && each.ErrMsg) || []);
  throw upstream(`${command} failed: ${printable([status.Description, ...details].join('; '), 300)}`);
}

/** The tool's GB and TB are powers of two. */
const size = z
  .string()
  .transform((text) => /(?<![\d.])(\d{1,15}(?:\.\d+)?)\s*([KMGTP])B/.exec(text) ?? [])
  .transform(([, number = 0, unit = '']) => Math.floor(Number(number) * KiB ** (1 + 'KMGTP'.indexOf(unit))));
const trimmed = z
  .string()
  .optional()
  .transform((text) => text?.trim() || null);
const wwn = trimmed.transform((text) => (text && /^[\da-f]{16,}$/i.test(text) ? `0x${text.toLowerCase()}` : null));
/** `252:3`, or `:3` for a drive that is in no enclosure. */
const slot = z.string().trim();

const driveRow = z.object({
  'EID:Slt': slot,
  State: z.string(),
  DG: jsonValue,
  Size: size,
  Intf: trimmed,
  Med: trimmed,
  Model: trimmed,
});
const overview = z.object({
  'Product Name': trimmed,
  'PD LIST': z.array(driveRow).default([]),
  'VD LIST': z.array(jsonObject).default([]),
});
const driveAttributes = z.object({ SN: trimmed, WWN: wwn, 'Manufacturer Id': trimmed });
const volumeRows = z.tuple([z.object({ TYPE: z.string(), Size: size, Name: trimmed })]);
const volumeProperties = z.object({ 'SCSI NAA Id': wwn, 'OS Drive Name': trimmed });

const UNFIT: Readonly<Record<string, string | null>> = {
  UGood: null,
  JBOD: null,
  Onln: null,
  GHS: 'it is a hot spare',
  DHS: 'it is a hot spare',
};

function pathOfDrive(controller: string, id: string): string {
  const [enclosure, number] = id.split(':');
  return `/${controller}${enclosure ? `/e${enclosure}` : ''}/s${number}`;
}

function driveOf(row: z.output<typeof driveRow>, path: string, details: JsonObject): Drive {
  const detail = details[`Drive ${path} - Detailed Information`];
  const found: Json = (isObject(detail) && detail[`Drive ${path} Device attributes`]) || {};
  const attributes = parse(driveAttributes, found, `Drive ${path}`);
  const known = own(UNFIT, row.State);
  const unfit = known === undefined ? `its state is ${row.State}` : known;
  return {
    id: row['EID:Slt'],
    bytes: row.Size,
    type: row.Med === 'SSD' ? 'ssd' : row.Med === 'HDD' ? 'hdd' : null,
    protocol: row.Intf?.toLowerCase() ?? null,
    model: row.Model,
    vendor: attributes['Manufacturer Id'],
    serial: attributes.SN,
    wwn: attributes.WWN,
    unfit: row.DG === 'F' ? "it holds another controller's volume" : unfit,
  };
}

function volumesOf(data: JsonObject): (Volume & { osName: string | null })[] {
  return Object.keys(data).flatMap((key) => {
    const number = /^\/c\d+\/v(\d+)$/.exec(key)?.[1];
    if (number === undefined) return [];
    const [row] = parse(volumeRows, data[key], key);
    const members = parse(z.array(z.object({ 'EID:Slt': slot })), data[`PDs for VD ${number}`] ?? [], key);
    const properties = parse(volumeProperties, data[`VD${number} Properties`] ?? {}, key);
    return {
      id: `v${number}`,
      name: row.Name,
      // What is not RAID, such as a CacheCade, is left as it is.
      level: /^RAID(\d)(\d?)$/.exec(row.TYPE)?.slice(1).filter(Boolean).join('+') ?? null,
      bytes: row.Size,
      drives: members.map((member) => member['EID:Slt']),
      wwn: properties['SCSI NAA Id'],
      osName: properties['OS Drive Name'],
    };
  });
}

export async function readController(system: System, tool: Tool & { readonly id: string }): Promise<MegaRaid> {
  const { id, program } = tool;
  const summary = parse(overview, await ask(system, tool, [`/${id}`, 'show']), `/${id}`);
  const rows = summary['PD LIST'];
  const details: JsonObject = {};
  for (const drives of new Set(rows.map((row) => (row['EID:Slt'].startsWith(':') ? 'sall' : 'eall/sall'))))
    Object.assign(details, await ask(system, tool, [`/${id}/${drives}`, 'show', 'all'], true));
  // With no volumes, some versions call this a failure.
  const volumes =
    summary['VD LIST'].length > 0 ? volumesOf(await ask(system, tool, [`/${id}/vall`, 'show', 'all'])) : [];
  return {
    id,
    program,
    aliases: [`/${id}`, id.slice(1), ...(summary['Product Name'] ? [summary['Product Name']] : [])],
    levels: MEGARAID_LEVELS,
    drives: rows.map((row) => driveOf(row, pathOfDrive(id, row['EID:Slt']), details)),
    volumes: volumes.map(({ osName: _, ...volume }) => volume),
    passedThrough: rows.filter(({ State }) => State === 'JBOD').map((row) => row['EID:Slt']),
    osNames: Object.fromEntries(volumes.map((volume) => [volume.id, volume.osName ?? undefined])),
  };
}

/** `undefined` if the ramdisk has neither tool. With both, each sees only its own make, and the first to see any is used. */
export async function readControllers(system: System): Promise<MegaRaid[] | undefined> {
  const installed = PROGRAMS.filter((program) => existsSync(system.path(program)));
  for (const program of installed) {
    const listing = z.object({ 'System Overview': z.array(z.object({ Ctl: z.int() })).default([]) });
    const found = parse(listing, await ask(system, { program }, ['show']), program)['System Overview'];
    const controllers: MegaRaid[] = [];
    for (const { Ctl } of found) controllers.push(await readController(system, { program, id: `c${Ctl}` }));
    if (controllers.length > 0) return controllers;
  }
  return installed.length > 0 ? [] : undefined;
}

export const deleteVolume = (system: System, controller: MegaRaid, id: string): Promise<unknown> =>
  ask(system, controller, [`/${controller.id}/${id}`, 'del', 'force']);

export const bootFrom = (system: System, controller: MegaRaid, id: string): Promise<unknown> =>
  ask(system, controller, [`/${controller.id}/${id}`, 'set', 'bootdrive=on']);

export async function createVolume(system: System, controller: MegaRaid, planned: PlannedVolume): Promise<void> {
  const { level, drives, bytes, name } = planned;
  for (const id of drives.filter((drive) => controller.passedThrough.includes(drive)))
    await ask(system, controller, [pathOfDrive(controller.id, id), 'set', 'good', 'force']);
  const span = level === '1+0' ? 2 : drives.length / 2;
  // The tool takes these only in this order.
  await ask(system, controller, [
    ...[`/${controller.id}`, 'add', 'vd', `r${level.replace('+', '')}`],
    ...(bytes === null ? [] : [`size=${bytes / GiB}GB`]),
    ...(name === null ? [] : [`name=${name}`]),
    `drives=${drives.map((id) => id.replace(/^:/, '')).join(',')}`,
    ...(level.includes('+') ? [`pdperarray=${span}`] : []),
  ]);
}
