import { baseUrl } from '../client/connection.ts';
import { prepareHandover, prepareResume, prepareReturn } from '../client/migration/control.ts';
import type { Move } from '../client/migration/copy.ts';
import { prepareCopy } from '../client/migration/copy.ts';
import { Ironic } from '../client/migration/ironic.ts';
import type { Source } from '../client/migration/reading.ts';
import { LEFT_OUT } from '../model/migration.ts';
import { parse } from '../model/parse.ts';
import { invalid } from '../model/problem.ts';
import { readTextFile } from '../platform/reading.ts';
import type { PlanOptions } from './plans.ts';
import { runPlan } from './plans.ts';
import type { ClientOptions } from './remote.ts';
import { connect } from './remote.ts';

interface Options extends ClientOptions, PlanOptions {
  readonly ironic?: string;
  readonly ironicCacert?: string;
  readonly ironicDatabase?: string;
  readonly ironicStopped?: boolean;
}

async function sourceOf({ ironic: url, ironicCacert, ironicDatabase }: Options): Promise<Source> {
  if (!url) throw invalid("Name Ironic's API with --ironic or IRONIC_URL.");
  const { IRONIC_TOKEN, IRONIC_USERNAME, IRONIC_PASSWORD } = process.env;
  const ironic = await Ironic.open({
    url: parse(baseUrl, url, '--ironic'),
    token: IRONIC_TOKEN?.trim(),
    username: IRONIC_USERNAME,
    password: IRONIC_PASSWORD,
    ca: ironicCacert && (await readTextFile(ironicCacert)),
  });
  return { ironic, database: ironicDatabase || undefined };
}

/** A script must not go on to stop a system that still has some of the chosen nodes. */
async function carryOut({ plan, perform }: Move, options: Options, isIncomplete: boolean): Promise<boolean> {
  const outcome = await runPlan(plan, options, perform);
  if (isIncomplete) process.exitCode = 1;
  return outcome?.failures.length === 0;
}

export async function copy(terms: readonly string[], options: Options): Promise<void> {
  const move = await prepareCopy(await connect(options), await sourceOf(options), terms);
  const isIncomplete = move.plan.warnings.some(({ kind }) => kind === LEFT_OUT);
  if (await carryOut(move, options, isIncomplete))
    console.error('What was copied is the same as in Ironic. The nodes are paused until `rackwake migrate resume`.');
}

export async function resume(terms: readonly string[], options: Options): Promise<void> {
  const client = await connect(options);
  const move = options.ironicStopped
    ? await prepareResume(client, terms)
    : await prepareHandover(client, await sourceOf(options), terms);
  await carryOut(move, options, move.plan.warnings.length > 0);
}

export async function back(terms: readonly string[], options: Options): Promise<void> {
  const move = await prepareReturn(await connect(options), (await sourceOf(options)).ironic, terms);
  await carryOut(move, options, move.plan.warnings.length > 0);
}
