import type { ApiJournalEntry, ApiNode } from '../../../client/api.ts';
import { formatDuration } from '../../../model/time.ts';
import { useLoad } from '../../data/load.ts';
import { api } from '../../data/session.ts';
import type { View } from '../../parts/basics.tsx';
import { Card, Shown, timeOf } from '../../parts/basics.tsx';

const ENTRIES = 300;

const tookOf = ({ kind, detail }: ApiJournalEntry): number | undefined =>
  kind === 'step' && typeof detail.ms === 'number' ? detail.ms : undefined;

function Entries({ entries }: { readonly entries: readonly ApiJournalEntry[] }): View {
  const longest = Math.max(1, ...entries.map((entry) => tookOf(entry) ?? 0));
  return (
    <ol class="log timeline">
      {entries.toReversed().map((entry) => {
        const { id, at, kind, severity, message } = entry;
        const ms = tookOf(entry);
        return (
          <li key={id} class={`${severity} of-${kind}`}>
            <time dateTime={at} title={new Date(at).toLocaleString()}>
              {timeOf(at)}
            </time>
            <span class="kind">{kind}</span>
            <span>{ms === undefined ? message : message.replace(/: done in [\d.]+ \w+$/, '')}</span>
            {ms !== undefined && (
              <span class="took">
                <i style={{ width: `${(64 * ms) / longest}px` }} />
                {formatDuration(ms)}
              </span>
            )}
          </li>
        );
      })}
    </ol>
  );
}

export function Timeline({ node }: { readonly node: ApiNode }): View {
  const journal = useLoad(() => api.journal(node.uuid, { limit: ENTRIES }), node);
  return (
    <Card title="Latest first">
      <Shown of={journal}>{(entries) => <Entries entries={entries} />}</Shown>
    </Card>
  );
}
