import { mkdir, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { stringify } from 'yaml';
import { nativePath } from '../client/api.ts';
import type { ConnectionOptions } from '../client/connection.ts';
import { looksLikeJson, parseRows, parseStructured, readText } from '../client/networking-files.ts';
import { printable } from '../model/json.ts';
import type { ServerReport } from '../model/networks/report.ts';
import type { Plan } from '../model/plan.ts';
import { invalid } from '../model/problem.ts';
import { counted } from '../model/spelling.ts';
import { formatFindings } from './plan-text.ts';
import type { PlanOptions } from './plans.ts';
import { runPlan } from './plans.ts';
import { connect } from './remote.ts';
import { formatTable, printJson } from './terminal.ts';

type Common = ConnectionOptions & PlanOptions;
type Listing = Common & { readonly file?: string; readonly remove?: boolean };

/** The server answers when it has finished, which takes long if many machines are silent. */
const PATIENCE_MS = 3600_000;

async function carryOut(task: object, options: Common): Promise<Plan> {
  const client = await connect(options);
  const plan = await client.request<Plan>('POST', '/api/networking/plan', { task }, PATIENCE_MS);
  await runPlan(plan, options, (digest) =>
    client.request('POST', '/api/networking/apply', { task, digest }, PATIENCE_MS),
  );
  return plan;
}

const readStructured = async (file: string): Promise<unknown> => parseStructured(await readText(file), file);

async function serversOf(named: readonly string[], { file }: Listing): Promise<string[]> {
  const servers = [...named, ...(file ? parseRows(await readText(file), file, ['server']).flat() : [])];
  if (servers.length === 0) throw invalid('Name some servers, or a list of them with --file.');
  return servers;
}

export async function show(options: Common): Promise<void> {
  const { servers } = await (await connect(options)).request<{ servers: ServerReport[] }>(
    'GET',
    '/api/networking/servers',
  );
  if (options.json) return printJson(servers);
  if (servers.length === 0) return console.log('No server has a role. Give one with `rackwake networking role`.');
  const rows = servers.map(({ name, zone, roles, tags, vnics, mismatches }) =>
    [
      name,
      zone ?? '',
      roles.join(','),
      tags.join(','),
      vnics.flatMap(({ network, addresses }) => addresses.map((address) => `${network}=${address}`)).join(','),
      [...new Set(mismatches.map(({ kind }) => kind))].join(', ') || 'ok',
    ].map((cell) => cell || '-'),
  );
  const findings = servers.flatMap(({ name, mismatches }) => mismatches.map((each) => ({ subject: name, ...each })));
  const amiss = servers.filter(({ mismatches }) => mismatches.length > 0).length;
  const parts = [
    formatTable([['SERVER', 'ZONE', 'ROLES', 'TAGS', 'VNICS', 'STATE'], ...rows]),
    formatFindings('Mismatch', findings),
    `${counted(servers.length, 'server')}, ${amiss || 'none'} with mismatches.`,
  ];
  console.log(parts.filter(Boolean).join('\n\n'));
}

export async function apply(options: Common & { readonly refresh?: boolean }): Promise<void> {
  await carryOut({ kind: 'vnics', refresh: options.refresh }, options);
}

export async function get(options: Common): Promise<void> {
  const description = await (await connect(options)).request<object>('GET', '/api/networking');
  if (options.json) printJson(description);
  else process.stdout.write(stringify(description));
}

export async function set(file: string, options: Common): Promise<void> {
  await carryOut({ kind: 'describe', description: await readStructured(file) }, options);
}

export async function importFile(file: string, options: Common): Promise<void> {
  const { warnings, problems } = await carryOut({ kind: 'import', manta_net: await readStructured(file) }, options);
  if (options.json || problems.length > 0 || !warnings.some(({ kind }) => kind === 'proposed tag')) return;
  console.log(`No NIC was tagged. To take the proposed tags: rackwake networking tag --file ${printable(file)}`);
}

export async function role(
  name: string,
  named: string[],
  options: Listing & { readonly zone?: string },
): Promise<void> {
  const { zone, remove } = options;
  await carryOut({ kind: 'role', role: name, servers: await serversOf(named, options), zone, remove }, options);
}

export async function tag(
  name: string | undefined,
  pairs: string[],
  options: Listing & { readonly nic?: string },
): Promise<void> {
  const { file, remove } = options;
  if (file ? name : pairs.length === 0) throw invalid('Give either a tag and SERVER=NIC pairs, or --file.');
  const named = pairs.map((pair) => {
    const [server, nic = options.nic] = pair.split('=');
    if (!nic) throw invalid(`Which NIC of ${printable(pair)}? Write SERVER=NIC, or add --nic.`);
    return { server, nic, tag: name };
  });
  const listed = async (path: string): Promise<object> => {
    const text = await readText(path);
    if (looksLikeJson(text)) return { manta_net: parseStructured(text, path) };
    return {
      tags: parseRows(text, path, ['server', 'NIC', 'tag']).map(([server, nic, tag]) => ({ server, nic, tag })),
    };
  };
  await carryOut({ kind: 'tag', remove, ...(file ? await listed(file) : { tags: named }) }, options);
}

export async function exportNode(
  node: string,
  options: Common & { readonly format: string; readonly to?: string },
): Promise<void> {
  const path = `${nativePath(node)}/networking?format=${options.format}`;
  const { files } = await (await connect(options)).request<{ files: Record<string, string> }>('GET', path);
  const entries = Object.entries(files);
  if (options.to) {
    await mkdir(options.to, { recursive: true });
    // netplan wants its files private, and networkd reads its own as another user.
    const mode = options.format === 'netplan' ? 0o600 : 0o644;
    for (const [name, text] of entries) await writeFile(join(options.to, basename(name)), text, { mode });
  }
  if (options.json) printJson(files);
  else if (options.to) console.log(`Wrote ${Object.keys(files).join(', ')}.`);
  else
    process.stdout.write(entries.map(([name, text]) => (entries.length > 1 ? `# ${name}\n${text}` : text)).join('\n'));
}

export async function removeLegacy(named: string[], options: Listing): Promise<void> {
  await carryOut({ kind: 'remove-legacy', servers: await serversOf(named, options) }, options);
}
