import type { Health } from '../../model/node.ts';
import type { Timestamp } from '../../model/time.ts';
import { timestamp } from '../../model/time.ts';
import type { Doc } from './doc.ts';
import { healthFrom, sameWord } from './doc.ts';
import type { Machine } from './machine.ts';

interface LogEntry {
  readonly id: string;
  readonly at: Timestamp | null;
  readonly severity: Health | null;
  readonly message: string;
}

/** A BMC keeps several logs. This is the one with the hardware's events. */
export async function hardwareLog(machine: Machine): Promise<Doc> {
  const system = await machine.system();
  const { eventLogs = [] } = await machine.vendor(system);
  const logsOf = async (owner: Doc | undefined): Promise<Doc[]> =>
    (await machine.members(owner?.link('LogServices'))).filter((log) => log.link('Entries'));
  const named = (logs: Doc[], id: string): Doc | undefined => logs.find((log) => sameWord(log.id, id));
  const logs = await logsOf(system);
  if (!eventLogs.some((id) => named(logs, id))) logs.push(...(await logsOf(await machine.manager(system))));
  const log =
    [...eventLogs, 'SEL', 'EventLog'].map((id) => named(logs, id)).find(Boolean) ??
    logs.find((each) => sameWord(each.text('LogEntryType'), 'SEL')) ??
    logs[0];
  if (!log) throw machine.lacks('an event log');
  return log;
}

function entryOf(doc: Doc): LogEntry {
  const ms = Date.parse(doc.text('Created') ?? doc.text('EventTimestamp') ?? '');
  return {
    id: doc.id,
    at: Number.isNaN(ms) ? null : timestamp(ms),
    severity: healthFrom(doc.text('Severity')),
    message: doc.text('Message') ?? doc.text('MessageId') ?? '',
  };
}

/** By number, not by time: a BMC's clock starts again at 1970 after a power cut. */
const byAge = (a: Doc, b: Doc): number => a.id.localeCompare(b.id, 'en', { numeric: true });

/** The latest entries, oldest first. */
export async function readEventLog(machine: Machine, limit: number): Promise<LogEntry[]> {
  const listed: Doc[] = [];
  for await (const page of machine.pages((await hardwareLog(machine)).link('Entries'))) {
    listed.push(...page.parts('Members'));
    const [first, last] = [listed[0], listed.at(-1)];
    // iDRAC lists the newest first, so the rest of its pages are not needed.
    if (first && last && listed.length >= limit && byAge(first, last) > 0) break;
  }
  const latest = listed.sort(byAge).slice(Math.max(0, listed.length - limit));
  const bare = latest.filter((entry) => entry.at('Id') === undefined && entry.at('Message') === undefined);
  const fetched = await machine.all(bare.map(({ path }) => path));
  return [...latest.filter((entry) => !bare.includes(entry)), ...fetched].sort(byAge).map(entryOf);
}

export async function clearEventLog(machine: Machine): Promise<void> {
  await machine.act(await hardwareLog(machine), 'LogService.ClearLog');
}
