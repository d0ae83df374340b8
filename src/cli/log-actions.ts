import { nativePath } from '../client/api.ts';
import { Client } from '../client/client.ts';
import { findConnection } from '../client/connection.ts';
import type { LogFile, LogSummary } from '../model/agent-logs.ts';
import { notFound } from '../model/problem.ts';
import type { ClientOptions } from './remote.ts';
import { formatTable, paint, printJson } from './terminal.ts';

type Options = ClientOptions & { readonly list?: boolean; readonly id: string };

const namesOf = (files: readonly { readonly name: string }[]): string => files.map(({ name }) => name).join(', ');

function printList(sets: readonly LogSummary[]): void {
  const rows = sets.map((set) => [
    String(set.id),
    `${set.collected_at.slice(0, 19)}Z`,
    set.provision_state,
    namesOf(set.files),
  ]);
  console.log(
    rows.length > 0 ? formatTable([['ID', 'FETCHED', 'STATE', 'FILES'], ...rows]) : 'No logs have been fetched.',
  );
}

export async function logs(node: string, file: string | undefined, options: Options): Promise<void> {
  const client = new Client(await findConnection(options, process.env));
  const path = `${nativePath(node)}/agent-logs`;
  if (options.list)
    return (options.json ? printJson : printList)((await client.request<{ logs: LogSummary[] }>('GET', path)).logs);

  const set = await client.request<{ files: LogFile[] }>('GET', `${path}/${encodeURIComponent(options.id)}`);
  const files = set.files.filter(({ name }) => name === (file ?? name));
  if (file !== undefined && files.length === 0)
    throw notFound(`These logs have no file ${file}. They have: ${namesOf(set.files)}.`);
  if (options.json) return printJson({ ...set, files });
  for (const { name, text } of files)
    process.stdout.write(file === undefined ? `${paint('bold', `==> ${name} <==`)}\n${text.trimEnd()}\n\n` : text);
}
