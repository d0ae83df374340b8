/** Each switch's face, with what is planned on its ports beside what it sees. */
import type { CableFinding } from '../../model/cabling-report.ts';
import { groupBy } from '../../model/lists.ts';
import type { ShownSwitch } from '../../model/switch.ts';
import { useLoad } from '../data/load.ts';
import { api } from '../data/session.ts';
import type { Standing } from '../data/standing.ts';
import type { View } from '../parts/basics.tsx';
import { Badge, Card, Empty, Page, Shown, Table } from '../parts/basics.tsx';

const LOOKS: Readonly<Record<CableFinding['status'], readonly [Standing, sign: string, meaning: string]>> = {
  ok: ['active', '✓', 'as planned'],
  miswired: ['failed', '✕', 'miswired'],
  unplanned: ['maintenance', '!', 'not in the plan'],
  waiting: ['available', '…', 'not discovered yet'],
  silent: ['idle', '–', 'nothing seen'],
  unknown: ['maintenance', '?', 'cannot be read'],
};

const StatusBadge = ({ status }: Pick<CableFinding, 'status'>): View => (
  <Badge tone={LOOKS[status][0]}>
    {LOOKS[status][1]} {LOOKS[status][2]}
  </Badge>
);

function Face({
  name,
  known,
  cables,
}: {
  readonly name: string;
  readonly known: ShownSwitch | undefined;
  readonly cables: readonly CableFinding[];
}): View {
  const remarks = cables.filter(({ detail }) => detail);
  const place = [known?.model, known?.address, known?.parent && `on ${known.parent} port ${known.parent_port}`]
    .filter(Boolean)
    .join(' · ');
  return (
    <Card title={name} actions={<span class="quiet">{place}</span>}>
      {cables.length === 0 ? (
        <p class="quiet">No cable is planned on it.</p>
      ) : (
        <ul class="face">
          {cables.map(({ port, planned, status }) => (
            <li class={LOOKS[status][0]}>
              <span class="socket">
                {port}{' '}
                <span role="img" aria-label={LOOKS[status][2]}>
                  {LOOKS[status][1]}
                </span>
              </span>
              <span class="plug clipped">{planned ?? 'unknown'}</span>
            </li>
          ))}
        </ul>
      )}
      {remarks.length > 0 && (
        <Table
          head={['Port', 'Planned', 'Status', 'Detail']}
          rows={remarks.map(({ port, planned, status, detail }) => [
            port,
            planned ?? '–',
            <StatusBadge status={status} />,
            detail,
          ])}
        />
      )}
    </Card>
  );
}

export function Cabling(): View {
  const survey = useLoad(async () => ({
    ...(await api.request<{ switches: ShownSwitch[] }>('GET', '/api/switches')),
    ...(await api.request<{ cables: CableFinding[] }>('GET', '/api/cabling')),
  }));
  return (
    <Page
      title="Cabling"
      actions={
        <button type="button" onClick={survey.again}>
          Read the switches again
        </button>
      }
    >
      <Shown of={survey}>
        {({ switches, cables }) => {
          const onSwitch = groupBy(cables, (cable) => cable.switch);
          const names = [...new Set([...switches.map(({ name }) => name), ...onSwitch.keys()])];
          if (names.length === 0)
            return (
              <Empty title="No switches yet">
                Define them with <code>rackwake switch add</code> or <code>rackwake apply</code>.
              </Empty>
            );
          return (
            <>
              <p class="legend">
                {[...groupBy(cables, ({ status }) => status).values()].map(
                  ([first, ...rest]) =>
                    first && (
                      <span>
                        {rest.length + 1} <StatusBadge status={first.status} />
                      </span>
                    ),
                )}
              </p>
              {names.map((name) => (
                <Face
                  key={name}
                  name={name}
                  known={switches.find((each) => each.name === name)}
                  cables={onSwitch.get(name) ?? []}
                />
              ))}
            </>
          );
        }}
      </Shown>
    </Page>
  );
}
