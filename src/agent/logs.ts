/** What the agent can tell of a failure. */
import { readFile } from 'node:fs/promises';
import { packLogs } from '../formats/log-archive.ts';
import type { LogFile } from '../model/agent-logs.ts';
import { fitToKeep } from '../model/agent-logs.ts';
import type { Json } from '../model/json.ts';
import { messageOf } from '../model/problem.ts';
import { MiB } from '../model/size.ts';
import { timestamp } from '../model/time.ts';
import { runWithin } from './system.ts';
import type { Command, Workshop } from './workshop.ts';

const MAX_LINES = 5000;
/** The fault that is being looked into may well be a disk that hangs whoever asks it. */
const SECONDS_EACH = 10;

const FILES = ['/proc/cmdline', '/proc/meminfo', '/proc/mdstat', '/proc/partitions', '/proc/mounts', '/proc/modules'];
const PROGRAMS: Readonly<Record<string, readonly [string, ...string[]]>> = {
  dmesg: ['dmesg'],
  ps: ['ps'],
  blkid: ['blkid'],
  ip_addr: ['ip', 'address'],
  ip_route: ['ip', 'route'],
};

/** A log that also keeps its latest lines. */
export function recording(print: Workshop['log']): { lines: readonly string[]; log: Workshop['log'] } {
  const lines: string[] = [];
  const log = (line: string): void => {
    if (lines.push(`${timestamp(Date.now())} ${line}\n`) > MAX_LINES) lines.shift();
    print(line);
  };
  return { lines, log };
}

function gather({ system, disks }: Workshop, lines: readonly string[]): Promise<LogFile[]> {
  const readings: [string, Promise<string>][] = [
    ['agent.log', Promise.resolve(lines.join(''))],
    ['disks.json', disks.list().then((found) => `${JSON.stringify(found, null, 2)}\n`)],
    ...FILES.map((path): [string, Promise<string>] => [path.slice(6), readFile(system.path(path), 'utf8')]),
    ...Object.entries(PROGRAMS).map(([name, command]): [string, Promise<string>] => [
      name,
      runWithin(system, SECONDS_EACH, ...command),
    ]),
  ];
  return Promise.all(
    readings.map(async ([name, reading]) => ({
      name,
      text: await reading.catch((error: unknown) => `Could not be read: ${messageOf(error)}\n`),
    })),
  );
}

export const logCommands = (lines: readonly string[], token: string): Record<string, Command> => ({
  'log.collect_system_logs': {
    background: false,
    aside: true,
    run: async (shop): Promise<Json> => ({
      system_logs: await packLogs(fitToKeep(await gather(shop, lines), [token], 4 * MiB)),
    }),
  },
});
