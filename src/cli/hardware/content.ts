/** The commands that declare things. */
import { stringify } from 'yaml';
import type { TaskLog } from '../../model/hardware/scripts.ts';
import { asText } from '../../model/hardware/scripts.ts';
import type { Json, JsonObject } from '../../model/json.ts';
import { printable } from '../../model/json.ts';
import { invalid } from '../../model/problem.ts';
import { counted, didYouMean } from '../../model/spelling.ts';
import { readTextFile } from '../../platform/reading.ts';
import { connect } from '../remote.ts';
import { confirm, formatTable, printJson, printResult } from '../terminal.ts';
import type { Common } from './api.ts';
import { forEach, hardwareOf, identify, selected } from './api.ts';
import { parseYaml, readContent } from './files.ts';

const CONTENT = '/api/hardware/content';
const WIDEST_VALUE = 70;

type Revised = Record<'created' | 'updated' | 'deleted', string[]>;

const pathOf = (kind: string, name: string): string =>
  `${CONTENT}/${encodeURIComponent(kind)}/${encodeURIComponent(name)}`;

function report(revised: Revised, { json }: Common): void {
  const lines = Object.entries(revised).flatMap(([verb, names]) => names.map((name) => `${name}: ${verb}`));
  if (json) printJson(revised);
  else console.log(lines.join('\n') || 'Nothing has changed.');
}

export async function importPath(path: string, options: Common): Promise<void> {
  const body = await readContent(path);
  report(await (await connect(options)).request('POST', CONTENT, body), options);
}

export async function list(options: Common): Promise<void> {
  const { items } = await (await connect(options)).request<{ items: Record<string, string | null>[] }>('GET', CONTENT);
  if (options.json) return printJson(items);
  if (items.length === 0) return console.log('There is nothing yet. Use `rackwake hardware baseline` or `import`.');
  const rows = items.map(({ kind, name, pack, description }) =>
    [kind, name, pack, description].map((cell) => cell ?? ''),
  );
  console.log(formatTable([['KIND', 'NAME', 'PACK', 'DESCRIPTION'], ...rows]));
}

export async function show(kind: string, name: string, options: Common): Promise<void> {
  const item = await (await connect(options)).request<JsonObject>('GET', pathOf(kind, name));
  if (options.json) printJson(item);
  else process.stdout.write(stringify(item, { lineWidth: 0 }));
}

export async function remove(kind: string, name: string, options: Common & { readonly yes?: boolean }): Promise<void> {
  await confirm(`Delete the ${kind} ${name}?`, options.yes);
  report(await (await connect(options)).request('DELETE', pathOf(kind, name)), options);
}

interface Shown {
  readonly profiles: { name: string; reason: string }[];
  readonly parameters: { name: string; value: Json; sources: string[] }[];
}

export async function params(
  node: string,
  names: readonly string[],
  options: Common & { readonly defaults?: boolean; readonly secrets?: boolean },
): Promise<void> {
  const search = `defaults=${Boolean(options.defaults) || names.length > 0}&secrets=${Boolean(options.secrets)}`;
  const shown = await (await connect(options)).request<Shown>('GET', `${hardwareOf(node)}?${search}`);
  const known = shown.parameters.map(({ name }) => name);
  const unset = names.find((name) => !known.includes(name));
  if (unset) throw invalid(`Nothing sets ${unset} for ${node}.${didYouMean(unset, known)}`);
  const parameters = shown.parameters.filter(({ name }) => names.length === 0 || names.includes(name));
  if (options.json) return printJson({ ...shown, parameters });
  if (names.length > 0) {
    for (const { name, value, sources } of parameters)
      process.stdout.write(`# From ${sources.join(', ')}\n${stringify({ [name]: value }, { lineWidth: 0 })}`);
    return;
  }
  const rows = parameters.map(({ name, value, sources }) => [
    name,
    printable(asText(value), WIDEST_VALUE),
    sources.join(', '),
  ]);
  const profiles = shown.profiles.map(({ name, reason }) => `${name} (${reason})`);
  console.log(
    `Profiles: ${profiles.join(', ') || 'none'}\n\n${formatTable([['PARAMETER', 'VALUE', 'FROM'], ...rows])}`,
  );
}

async function givenValue(name: string, text: string): Promise<Json> {
  if (text === '') return null;
  if (text.startsWith('@')) {
    const path = text.slice(1);
    const content = await readTextFile(path);
    return /\.(ya?ml|json)$/i.test(path) ? (parseYaml(content, path)[0] ?? null) : content.replace(/\n$/, '');
  }
  // Anything else stays as it was typed, so that a `#` or a `:` in a password is not taken for YAML.
  return /^([[{]|(true|false|-?\d+)$)/.test(text) ? (parseYaml(text, `The value of ${name}`)[0] ?? null) : text;
}

export async function set(node: string, assignments: readonly string[], options: Common): Promise<void> {
  const entries: [string, Json][] = [];
  for (const assignment of assignments) {
    const [, name, text = ''] = /^([^=]+)=(.*)$/s.exec(assignment) ?? [];
    if (!name) throw invalid('Give each parameter as NAME=VALUE, or as NAME= to remove it.');
    entries.push([name, await givenValue(name, text)]);
  }
  await (await connect(options)).request('POST', hardwareOf(node), { params: Object.fromEntries(entries) });
  printResult(
    options,
    { node, changed: entries.map(([name]) => name) },
    `Changed ${counted(entries.length, 'parameter')} of ${node}.`,
  );
}

export async function link(
  verb: 'attach' | 'detach',
  profile: string,
  terms: readonly string[],
  options: Common,
): Promise<void> {
  const client = await connect(options);
  await identify(client, terms);
  const nodes = await selected(client, terms);
  if (nodes.length === 0) throw invalid('No node fits the selector.');
  await forEach(nodes, ({ uuid }) => client.request('POST', hardwareOf(uuid), { [verb]: [profile] }));
  if (options.json) printJson({ profile, nodes: nodes.map(({ name }) => name) });
  else
    console.log(
      `${verb === 'attach' ? `Attached ${profile} to` : `Detached ${profile} from`} ${counted(nodes.length, 'node')}.`,
    );
}

export async function logs(node: string, options: Common): Promise<void> {
  const { logs: kept } = await (await connect(options)).request<{ logs: TaskLog[] }>('GET', `${hardwareOf(node)}/logs`);
  if (options.json) return printJson(kept);
  if (kept.length === 0) console.log(`No custom task has run on ${node}.`);
  for (const { task, at, status, log } of kept) {
    const lines = log
      .trimEnd()
      .split('\n')
      .map((line) => printable(line));
    console.log(
      [`== ${task}, ${at.slice(0, 19)}Z: ${typeof status === 'number' ? `status ${status}` : status}`, ...lines].join(
        '\n',
      ),
    );
  }
}
