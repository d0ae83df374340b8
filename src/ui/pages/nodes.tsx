/** The table of nodes. Only the rows in view exist, so its cost does not grow with the fleet. */
import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import { labelOf } from '../../model/node.ts';
import { messageOf } from '../../model/problem.ts';
import { useCell } from '../data/cell.ts';
import type { Row } from '../data/fleet.ts';
import { fleet } from '../data/fleet.ts';
import { may } from '../data/session.ts';
import { STANDINGS, standingOf } from '../data/standing.ts';
import type { View } from '../parts/basics.tsx';
import { count, Empty, nodeHref, Page, StateBadge, Trouble, Waiting } from '../parts/basics.tsx';
import { NodeActions } from '../parts/node-actions.tsx';
import { filterOf } from './node-filter.ts';
import { NoNodes } from './overview.tsx';

/** As in the style sheet. */
const ROW_PX = 40;
/** Beyond each edge, so that Tab always finds a next row to scroll to. */
const SPARE_ROWS = 10;

interface Picking {
  readonly rows: readonly Row[];
  readonly picked: ReadonlySet<string>;
  pick(uuids: ReadonlySet<string>): void;
}

function Rows({ rows, picked, pick }: Picking): View {
  const [top, setTop] = useState(0);
  const first = Math.max(0, Math.min(Math.floor(top / ROW_PX), rows.length - 1) - SPARE_ROWS);
  const shown = rows.slice(first, first + Math.ceil(innerHeight / ROW_PX) + 2 * SPARE_ROWS);
  const all = useMemo(() => rows.every(({ uuid }) => picked.has(uuid)), [rows, picked]);
  const toggle = (uuid: string): void => {
    const next = new Set(picked);
    if (!next.delete(uuid)) next.add(uuid);
    pick(next);
  };
  return (
    <div class="scroller card" onScroll={({ currentTarget }) => setTop(currentTarget.scrollTop)}>
      <table
        class="nodes"
        aria-rowcount={rows.length + 1}
        style={{ '--above': `${first * ROW_PX}px`, '--below': `${(rows.length - first - shown.length) * ROW_PX}px` }}
      >
        <thead>
          <tr>
            <th scope="col">
              <input
                type="checkbox"
                aria-label="Select all that are listed"
                checked={all}
                onChange={() => pick(new Set(all ? [] : rows.map(({ uuid }) => uuid)))}
              />
            </th>
            {['Name', 'State', 'Power', 'Driver', 'Class', 'Remark'].map((name) => (
              <th scope="col">{name}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {shown.map((row, at) => (
            <tr key={row.uuid} aria-rowindex={first + at + 2}>
              <td>
                <input
                  type="checkbox"
                  aria-label={`Select ${labelOf(row)}`}
                  checked={picked.has(row.uuid)}
                  onChange={() => toggle(row.uuid)}
                />
              </td>
              <td>
                <a href={nodeHref(row.uuid)}>{labelOf(row)}</a>
              </td>
              <td>
                <StateBadge node={row} />
              </td>
              <td>{row.power_state?.replace('power ', '') ?? 'unknown'}</td>
              <td>{row.driver}</td>
              <td>{row.resource_class}</td>
              <td class="quiet">{[row.maintenance && 'In maintenance.', row.last_error].filter(Boolean).join(' ')}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export function Nodes({ query }: { readonly query: URLSearchParams }): View {
  const { rows: all, isWhole } = useCell(fleet);
  const [text, setText] = useState(query.get('q') ?? '');
  const [standing, setStanding] = useState(query.get('is') ?? '');
  const [picked, pick] = useState<ReadonlySet<string>>(new Set());
  const search = useRef<HTMLInputElement>(null);

  const { rows, mistake } = useMemo(() => {
    try {
      const fits = filterOf(text);
      return { rows: all.filter((row) => (!standing || standingOf(row) === standing) && fits(row)), mistake: '' };
    } catch (error) {
      return { rows: [], mistake: messageOf(error) };
    }
  }, [all, text, standing]);
  // Only what can be seen is acted on.
  const chosen = useMemo(() => (picked.size > 0 ? rows.filter(({ uuid }) => picked.has(uuid)) : []), [rows, picked]);

  useEffect(() => {
    const kept = new URLSearchParams({ ...(text && { q: text }), ...(standing && { is: standing }) });
    history.replaceState(null, '', `#/nodes${kept.size > 0 ? `?${kept}` : ''}`);
  }, [text, standing]);
  useEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      if (event.key !== '/' || document.querySelector('dialog[open], input[type=search]:focus')) return;
      event.preventDefault();
      search.current?.focus();
    };
    addEventListener('keydown', onKey);
    return () => removeEventListener('keydown', onKey);
  }, []);

  return (
    <Page
      title="Nodes"
      actions={
        chosen.length > 0 ? (
          <NodeActions rows={chosen} />
        ) : (
          may('add') && (
            <a class="button primary" href="#/add">
              Add a node
            </a>
          )
        )
      }
    >
      <div class="toolbar">
        <input
          ref={search}
          type="search"
          aria-label="Filter"
          placeholder="Filter: web, r1-n[01-20], trait=CUSTOM_GPU, power=off"
          value={text}
          onInput={({ currentTarget }) => setText(currentTarget.value)}
        />
        <select aria-label="Show" value={standing} onChange={({ currentTarget }) => setStanding(currentTarget.value)}>
          <option value="">All</option>
          {Object.entries(STANDINGS).map(([value, name]) => (
            <option value={value}>{name}</option>
          ))}
        </select>
        <span class="quiet" role="status">
          {count(rows.length)} of {count(all.length)}
          {isWhole ? '' : ' so far'}
          {chosen.length > 0 && `, ${count(chosen.length)} selected`}
        </span>
      </div>
      <Trouble>{mistake}</Trouble>
      {rows.length > 0 ? (
        <Rows key={`${text} ${standing}`} rows={rows} picked={picked} pick={pick} />
      ) : !isWhole ? (
        <Waiting />
      ) : all.length === 0 ? (
        <NoNodes />
      ) : (
        <Empty title="No node fits">Change the filter.</Empty>
      )}
    </Page>
  );
}
