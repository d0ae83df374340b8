/** How a command that takes one node or many behaves: choose, check all, work side by side, and report every failure. */
import type { ApiNode, Client } from '../client/client.ts';
import type { Watcher } from '../client/journeys.ts';
import { assertSameUse } from '../client/journeys.ts';
import { labelOf } from '../model/node.ts';
import type { Finding } from '../model/plan.ts';
import { invalid, messageOf, Problem, upstream } from '../model/problem.ts';
import { hasRange } from '../model/ranges.ts';
import { isPattern, SELECTED_FIELDS, select } from '../model/selector.ts';
import { few } from '../model/spelling.ts';
import { mapBounded } from '../platform/parallel.ts';
import { Board } from './board.ts';
import { journalLine } from './node-views.ts';
import { printJson } from './terminal.ts';

interface Chosen {
  readonly nodes: readonly ApiNode[];
  /** For a question. */
  readonly label: string;
  /** One node was named, so the output is that node's and no list. */
  readonly isSingle: boolean;
}

/** Each is polled a few times a second. */
const AT_ONCE = 100;
const NAMED = 12;

export const namesOne = ([term, more]: readonly string[]): boolean =>
  term !== undefined && term !== '' && more === undefined && !isPattern(term) && !hasRange(term) && !term.includes('=');

export async function choose(client: Client, terms: readonly string[]): Promise<Chosen> {
  const isSingle = namesOne(terms);
  const idents = isSingle ? terms : select(terms, await client.nodes(SELECTED_FIELDS)).map(({ uuid }) => uuid);
  if (idents.length === 0) throw invalid('No node fits that, so nothing was done.');
  const nodes = await mapBounded(idents, 8, (ident) => client.node(ident));
  const names = few(nodes.map(labelOf), { most: NAMED });
  return { nodes, isSingle, label: nodes.length > 1 ? `${nodes.length} nodes (${names})` : names };
}

function failureOf(node: ApiNode, error: unknown): Finding {
  if (!(error instanceof Problem)) throw error;
  const subject = labelOf(node);
  return { subject, kind: 'failed work', message: error.message.replace(`${subject}: `, '') };
}

const linesOf = (failures: readonly Finding[]): string[] =>
  failures.map(({ subject, message }) => `${subject}: ${message}`).sort();

/** Returns the results by UUID. If any node is refused, all refusals are thrown together. */
export async function checkEach<T>(
  { nodes, isSingle }: Chosen,
  check: (node: ApiNode) => Promise<T>,
): Promise<Map<string, T>> {
  const passed = new Map<string, T>();
  const refusals: Finding[] = [];
  // One at a time, since a check may print.
  for (const node of nodes) {
    try {
      passed.set(node.uuid, await check(node));
    } catch (error) {
      if (isSingle) throw error;
      refusals.push(failureOf(node, error));
    }
  }
  if (refusals.length > 0) throw invalid([...linesOf(refusals), 'Nothing was changed.'].join('\n'));
  return passed;
}

export function report(node: ApiNode, { json }: { readonly json?: boolean }, sentence: string): void {
  if (json) printJson(node);
  else console.log(`${labelOf(node)} ${sentence}`);
}

/** Progress goes to standard error, which leaves the output to the result. A failure is told once, at the end. */
const showJournal: Watcher = (entry) => {
  if (entry.severity !== 'error') console.error(journalLine(entry, process.stderr));
};

type Work = (node: ApiNode, watch: Watcher) => Promise<ApiNode>;

/** For work that destroys. The question, and the wait for a turn among many, leave time to put a node to other use. */
export const ifAsChosen =
  (client: Client, work: Work): Work =>
  async (chosen, watch) => {
    const now = await client.node(chosen.uuid);
    assertSameUse(chosen, now);
    return work(now, watch);
  };

/** Returns the nodes as they ended, and those that failed. */
export async function onBoard(
  nodes: readonly ApiNode[],
  work: Work,
  stream: NodeJS.WriteStream = process.stderr,
): Promise<{ ended: ApiNode[]; failures: Finding[] }> {
  const board = new Board(new Map(nodes.map((node) => [labelOf(node), node.provision_state])), stream);
  const failures: Finding[] = [];
  const ended = await mapBounded(nodes, AT_ONCE, async (node) => {
    const name = labelOf(node);
    try {
      const after = await work(node, ({ kind, message, detail }) =>
        board.show(name, kind === 'state' ? { state: String(detail.to), detail: '' } : { detail: message }),
      );
      board.show(name, { state: 'done', detail: '' });
      return [after];
    } catch (error) {
      failures.push(failureOf(node, error));
      board.show(name, { state: 'failed', detail: messageOf(error) });
      return [];
    }
  });
  return { ended: ended.flat(), failures };
}

export async function forEachNode(
  { nodes, isSingle }: Chosen,
  options: { readonly json?: boolean },
  sentence: (node: ApiNode) => string,
  work: Work,
): Promise<void> {
  const [only] = nodes;
  if (isSingle && only) {
    const after = await work(only, showJournal);
    return report(after, options, sentence(after));
  }
  const { ended, failures } = await onBoard(nodes, work);
  if (options.json) printJson(ended);
  else for (const node of ended) report(node, options, sentence(node));
  const count = `${failures.length} of ${nodes.length} failed. \`rackwake explain NODE\` says why.`;
  if (failures.length > 0) throw upstream([count, ...linesOf(failures)].join('\n'));
}
