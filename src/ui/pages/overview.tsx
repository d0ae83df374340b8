import { useMemo } from 'preact/hooks';
import { groupBy } from '../../model/lists.ts';
import { labelOf } from '../../model/node.ts';
import { useCell } from '../data/cell.ts';
import type { Row } from '../data/fleet.ts';
import { fleet, happenings, rowOf } from '../data/fleet.ts';
import { useLoad, useTicks } from '../data/load.ts';
import { api, may } from '../data/session.ts';
import type { Standing } from '../data/standing.ts';
import { STANDINGS, standingOf } from '../data/standing.ts';
import type { View } from '../parts/basics.tsx';
import { Card, count, Empty, nodeHref, Page, Prose, StateBadge, timeOf, Waiting } from '../parts/basics.tsx';

/** Past this many, a square for each says less than the bar does. */
const MAPPED = 1200;
const NAMED = 48;
const EXPLAINED = 5;
const ORDER = Object.keys(STANDINGS) as Standing[];

export const NoNodes = (): View => (
  <Empty title="No nodes yet">
    {may('add') ? (
      <>
        <a href="#/add">Add a node</a>, or a whole rack with <code>rackwake apply -f rack.csv</code>.
      </>
    ) : (
      'None belongs to your project.'
    )}
  </Empty>
);

function Attention({ row }: { readonly row: Row }): View {
  const { value } = useLoad(() => api.explain(row.uuid), row);
  return (
    <li>
      <a href={nodeHref(row.uuid)}>{labelOf(row)}</a> <StateBadge node={row} />
      <p>
        <Prose text={value?.summary ?? row.last_error ?? ''} />
      </p>
    </li>
  );
}

/** A node that waits in vain has not failed yet, and only its explanation tells. */
function useStuck(working: readonly Row[]): Row[] {
  const waiting = working.filter(({ provision_state }) => /wait|hold/.test(provision_state)).slice(0, 4 * EXPLAINED);
  const { value = [] } = useLoad(
    () => Promise.all(waiting.map(async ({ uuid }) => ((await api.explain(uuid)).verdict === 'stuck' ? uuid : ''))),
    `${useTicks(10_000)} ${waiting.length > 0}`,
  );
  return waiting.filter(({ uuid }) => value.includes(uuid));
}

function Activity(): View {
  const events = useCell(happenings);
  if (events.length === 0) return <Empty title="Quiet">What the machines do from now on appears here.</Empty>;
  return (
    <ol class="log">
      {events.map(({ id, at, node_uuid, message, severity }) => (
        <li key={id} class={severity}>
          <time dateTime={at}>{timeOf(at)}</time>
          <a class="who-did" href={nodeHref(node_uuid ?? '')}>
            {rowOf(node_uuid)?.name ?? node_uuid?.slice(0, 8)}
          </a>
          <span class="clipped">{message}</span>
        </li>
      ))}
    </ol>
  );
}

export function Overview(): View {
  const { rows, isWhole } = useCell(fleet);
  const groups = useMemo(() => groupBy(rows, standingOf), [rows]);
  const those = (standing: Standing): Row[] => groups.get(standing) ?? [];
  const needy = [...useStuck(those('working')), ...those('failed')];
  if (rows.length === 0) return <Page title="Overview">{isWhole ? <NoNodes /> : <Waiting />}</Page>;
  return (
    <Page title="Overview">
      <div class="tiles">
        {ORDER.map((standing) => (
          <a class={`tile ${standing}`} href={`#/nodes?is=${standing}`}>
            <strong>{count(those(standing).length)}</strong> {STANDINGS[standing]}
          </a>
        ))}
      </div>
      <Card title={`${count(rows.length)} ${rows.length === 1 ? 'node' : 'nodes'}${isWhole ? '' : ' so far'}`}>
        <div class="bar" aria-hidden="true">
          {ORDER.filter((standing) => groups.has(standing)).map((standing) => (
            <span class={standing} style={{ flexGrow: those(standing).length }} />
          ))}
        </div>
        {rows.length <= NAMED ? (
          <div class="map named">
            {rows.map((row) => (
              <a key={row.uuid} class={standingOf(row)} href={nodeHref(row.uuid)}>
                <strong class="clipped">{labelOf(row)}</strong> {row.provision_state}
              </a>
            ))}
          </div>
        ) : (
          rows.length <= MAPPED && (
            <div class="map" role="img" aria-label="A square for each node. The page Nodes lists them.">
              {rows.map((row) => (
                <span key={row.uuid} class={standingOf(row)} title={`${labelOf(row)}: ${row.provision_state}`} />
              ))}
            </div>
          )
        )}
      </Card>
      <div class="columns">
        <Card
          title="Needs attention"
          actions={
            needy.length > EXPLAINED && <a href="#/nodes?is=failed">All {count(those('failed').length)} that failed</a>
          }
        >
          {needy.length === 0 ? (
            <Empty title="All is well">No node has failed.</Empty>
          ) : (
            <ul class="attention">
              {needy.slice(0, EXPLAINED).map((row) => (
                <Attention key={row.uuid} row={row} />
              ))}
            </ul>
          )}
        </Card>
        <Card title="Activity">
          <Activity />
        </Card>
      </div>
    </Page>
  );
}
