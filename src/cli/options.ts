import type { Command } from 'commander';
import { InvalidArgumentError } from 'commander';

/** For an option that may be given several times. */
export const collect = (value: string, earlier: readonly string[] = []): string[] => [...earlier, value];

/** Adds what every command that calls the API takes. */
export const withClientOptions = (command: Command): Command =>
  command
    .option('--url <url>', 'the server; or set RACKWAKE_URL or OS_CLOUD')
    .option('--data <folder>', "take the server and credentials from this data folder's clouds.yaml")
    .option('--json', 'print the result as JSON');

/** For a command that asks before it acts. */
export const YES = ['-y, --yes', 'do not ask first'] as const;

/** Adds what every command that ends in `runPlan` takes. */
export const withPlanOptions = (command: Command): Command =>
  withClientOptions(command)
    .option('--dry-run', 'only show the plan; exit with 2 if changes are pending')
    .option('-y, --yes', 'apply the plan without asking');

const UNIT_SECONDS: Readonly<Record<string, number>> = { s: 1, m: 60, h: 3600, d: 86_400, w: 604_800 };

/** For an option such as `90d`. */
export function durationInSeconds(text: string): number {
  const [, count, unit = ''] = /^(\d+) ?([smhdw])$/.exec(text) ?? [];
  const seconds = Number(count) * (UNIT_SECONDS[unit] ?? 0);
  if (seconds > 0) return seconds;
  throw new InvalidArgumentError('Give a number and s, m, h, d or w, such as 90d.');
}
