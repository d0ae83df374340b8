import type { ApiNode, Client } from '../client/client.ts';
import { labelOf } from '../model/node.ts';
import { integer, parse } from '../model/parse.ts';
import { upstream } from '../model/problem.ts';
import { sleep } from '../platform/clock.ts';
import { joinTerminal } from './console-terminal.ts';
import { plainText } from './console-text.ts';
import type { ClientOptions } from './remote.ts';
import { connect } from './remote.ts';
import { confirm, formatTable, printJson, printResult } from './terminal.ts';

async function switchConsole(client: Client, ident: string, enabled: boolean): Promise<ApiNode> {
  await client.setConsole(ident, enabled);
  for (; ; await sleep(100)) {
    const node = await client.node(ident);
    if (node.console_enabled === enabled) return node;
    if (!node.reservation)
      throw upstream(node.last_error ?? 'The console did not change. `rackwake node show` says why.');
  }
}

async function printLog(client: Client, ident: string, options: ClientOptions): Promise<void> {
  const log = await client.consoleLog(ident);
  if (options.json) printJson(log);
  else if (log.output) console.log(plainText(log.output).trimEnd());
  else if (log.console_enabled) console.error('The machine has printed nothing since its console was enabled.');
  else console.error('No output is kept while the console is off. Turn it on with --enable.');
}

export async function serialConsole(
  ident: string,
  options: ClientOptions & { readonly log?: boolean; readonly enable?: boolean; readonly disable?: boolean },
): Promise<void> {
  const client = await connect(options);
  if (options.log) return printLog(client, ident, options);
  if (options.enable || options.disable) {
    const node = await switchConsole(client, ident, !options.disable);
    return printResult(options, node, `The console of ${labelOf(node)} is ${options.disable ? 'off' : 'on'}.`);
  }
  const node = await client.node(ident);
  if (!node.console_enabled) {
    await switchConsole(client, ident, true);
    console.error(`Enabled the console of ${labelOf(node)}. It stays on, and its output is kept, until --disable.`);
  }
  await joinTerminal(await client.openConsole(node.uuid));
}

export async function sensors(ident: string, options: ClientOptions): Promise<void> {
  const all = await (await connect(options)).sensors(ident);
  const rows = all.map(({ name, kind, value, unit, health }) => [
    name,
    kind,
    value === null ? '-' : `${value} ${unit ?? ''}`.trim(),
    health ?? '-',
  ]);
  printResult(
    options,
    all,
    all.length > 0 ? formatTable([['SENSOR', 'KIND', 'READING', 'HEALTH'], ...rows]) : 'The BMC lists no sensors.',
  );
}

export async function events(
  ident: string,
  options: ClientOptions & { readonly limit: string; readonly clear?: boolean; readonly yes?: boolean },
): Promise<void> {
  const client = await connect(options);
  if (options.clear) {
    await confirm(`Erase the event log of ${ident}'s BMC?`, options.yes);
    await client.clearBmcEvents(ident);
    return printResult(options, [], 'The event log was cleared.');
  }
  const all = await client.bmcEvents(ident, parse(integer(1, 1000), options.limit, '--limit'));
  const rows = all.map(({ id, at, severity, message }) => [
    id,
    at?.slice(0, 19).replace('T', ' ') ?? '-',
    severity ?? '-',
    message,
  ]);
  printResult(
    options,
    all,
    all.length > 0 ? formatTable([['ID', 'TIME (UTC)', 'SEVERITY', 'EVENT'], ...rows]) : 'The event log is empty.',
  );
}

export async function resetBmc(ident: string, options: ClientOptions): Promise<void> {
  await (await connect(options)).resetBmc(ident);
  printResult(options, {}, `The BMC of ${ident} is restarting. It may not answer for a few minutes.`);
}
