/** The small parts that every page is made of. */
import type { ComponentChildren, JSX } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { Json } from '../../model/json.ts';
import type { Row } from '../data/fleet.ts';
import type { Loaded } from '../data/load.ts';
import type { Standing } from '../data/standing.ts';
import { standingOf } from '../data/standing.ts';

export type View = JSX.Element | null;
export type Parent = { readonly children?: ComponentChildren };

export const count = (number: number): string => number.toLocaleString('en');
export const timeOf = (at: string): string => new Date(at).toLocaleTimeString('en-GB');
export const textOf = (value: Json | undefined): string =>
  typeof value === 'string' ? value : value === null || value === undefined ? '–' : JSON.stringify(value);
export const nodeHref = (uuid: string, tab = ''): string => `#/nodes/${encodeURIComponent(uuid)}${tab && `/${tab}`}`;

/** The heading takes the focus, so that a keyboard or a screen reader starts at the new page. */
export function Page({
  title,
  beside,
  actions,
  children,
}: Parent & {
  readonly title: string;
  readonly beside?: ComponentChildren;
  readonly actions?: ComponentChildren;
}): View {
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => {
    document.title = `${title} · Rackwake`;
    heading.current?.focus();
  }, [title]);
  return (
    <>
      <header class="page-head">
        <h1 ref={heading} tabIndex={-1}>
          {title}
        </h1>
        {beside}
        <div class="actions">{actions}</div>
      </header>
      {children}
    </>
  );
}

export const Card = ({
  title,
  actions,
  children,
}: Parent & { readonly title: string; readonly actions?: ComponentChildren }): View => (
  <section class="card">
    <header>
      <h2>{title}</h2>
      <div class="actions">{actions}</div>
    </header>
    {children}
  </section>
);

export const Badge = ({ tone, children }: Parent & { readonly tone: Standing }): View => (
  <span class={`badge ${tone}`}>{children}</span>
);

export const StateBadge = ({ node }: { readonly node: Row }): View => (
  <Badge tone={standingOf(node)}>{node.provision_state}</Badge>
);

export const Empty = ({ title, children }: Parent & { readonly title: string }): View => (
  <div class="empty">
    <strong>{title}</strong>
    <p>{children}</p>
  </div>
);

export const Waiting = ({ children = 'Loading…' }: Parent): View => (
  <p class="waiting" role="status">
    {children}
  </p>
);

export const Trouble = ({ children }: Parent): View =>
  children ? (
    <div class="trouble" role="alert">
      {children}
    </div>
  ) : null;

/** The server's sentences have commands between backticks. Nothing else in them means anything. */
export const Prose = ({ text }: { readonly text: string }): View => (
  <>{text.split('`').map((part, at) => (at % 2 === 1 ? <code>{part}</code> : part))}</>
);

export function Shown<T>({ of, children }: { readonly of: Loaded<T>; children(value: T): ComponentChildren }): View {
  return (
    <>
      {of.error && (
        <Trouble>
          <span>
            <Prose text={of.error} />
          </span>
          <button type="button" onClick={of.again}>
            Try again
          </button>
        </Trouble>
      )}
      {of.value === undefined ? !of.error && <Waiting /> : children(of.value)}
    </>
  );
}

export const Table = ({
  head,
  rows,
}: {
  readonly head: readonly string[];
  readonly rows: readonly (readonly ComponentChildren[])[];
}): View => (
  <table>
    <thead>
      <tr>
        {head.map((name) => (
          <th scope="col">{name}</th>
        ))}
      </tr>
    </thead>
    <tbody>
      {rows.map((cells) => (
        <tr>
          {cells.map((cell) => (
            <td>{cell}</td>
          ))}
        </tr>
      ))}
    </tbody>
  </table>
);

/** Those with no value are left out. */
export const Facts = ({ of }: { readonly of: Readonly<Record<string, ComponentChildren>> }): View => (
  <dl class="facts">
    {Object.entries(of)
      .filter(([, value]) => value)
      .map(([name, value]) => (
        <>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </>
      ))}
  </dl>
);

const LISTED = 8;

export const fewOf = (names: readonly string[]): string =>
  names.slice(0, LISTED).join(', ') + (names.length > LISTED ? ` and ${count(names.length - LISTED)} more` : '');
