import type { Client } from '../client/client.ts';
import type { Explanation } from '../model/explanation.ts';
import { printable } from '../model/json.ts';
import { labelOf } from '../model/node.ts';
import { Problem } from '../model/problem.ts';
import { SELECTED_FIELDS, select } from '../model/selector.ts';
import { mapBounded } from '../platform/parallel.ts';
import { namesOne } from './many.ts';
import type { ClientOptions } from './remote.ts';
import { connect } from './remote.ts';
import { paint, printJson } from './terminal.ts';

const VERDICTS = {
  fine: ['is fine', 'green'],
  working: ['is at work', 'cyan'],
  stuck: ['is stuck', 'yellow'],
  failed: ['has failed', 'red'],
} as const;

export function formatExplanation(name: string, { verdict, summary, evidence, next }: Explanation): string {
  const [words, colour] = VERDICTS[verdict];
  return [
    `${paint(colour, `${name} ${words}.`)} ${printable(summary)}`,
    ...evidence.map(({ at, text }) => `  ${paint('dim', new Date(at).toTimeString().slice(0, 8))}  ${printable(text)}`),
    ...(next ? [`${paint('bold', 'Next:')} ${printable(next)}`] : []),
  ].join('\n');
}

/** If it is no allocation either, the answer is that there is no such node. */
const explainOne = (client: Client, ident: string): Promise<Explanation> =>
  client.explain(ident).catch((error: unknown) => {
    if (!(error instanceof Problem && error.kind === 'not-found')) throw error;
    return client.explain(ident, 'allocations').catch(() => Promise.reject(error));
  });

export async function explain(terms: readonly string[], options: ClientOptions): Promise<void> {
  const client = await connect(options);
  const isSingle = namesOne(terms);
  const names = isSingle ? terms : select(terms, await client.nodes(SELECTED_FIELDS)).map(labelOf);
  const all = await mapBounded(names, 8, async (node) => ({ node, ...(await explainOne(client, node)) }));
  if (options.json) printJson(isSingle ? all[0] : all);
  else console.log(all.map((each) => formatExplanation(each.node, each)).join('\n\n') || 'No node fits that.');
}
