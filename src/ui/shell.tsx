/** What surrounds every page: the navigation, the theme, and the choice of page by the address. */
import { useEffect, useState } from 'preact/hooks';
import { own } from '../model/json.ts';
import { useCell } from './data/cell.ts';
import { fleet } from './data/fleet.ts';
import type { Right } from './data/session.ts';
import { caller, hasLogin, logOut, may } from './data/session.ts';
import { AddNode } from './pages/add.tsx';
import { Cabling } from './pages/cabling.tsx';
import { Discovery } from './pages/discovery.tsx';
import { Hardware } from './pages/hardware.tsx';
import { Networks } from './pages/networks.tsx';
import { NodePage } from './pages/node/node.tsx';
import { Nodes } from './pages/nodes.tsx';
import { Overview } from './pages/overview.tsx';
import type { View } from './parts/basics.tsx';
import { Empty, Page, Trouble } from './parts/basics.tsx';
import { WorkTray } from './parts/work-tray.tsx';

interface Place {
  /** Without one it is not in the navigation. */
  readonly title?: string;
  readonly right?: Right;
  readonly page: (props: { readonly query: URLSearchParams }) => View;
}

const PLACES: Readonly<Record<string, Place>> = {
  '': { title: 'Overview', page: Overview },
  nodes: { title: 'Nodes', page: Nodes },
  add: { right: 'add', page: AddNode },
  cabling: { title: 'Cabling', right: 'seeDiscovery', page: Cabling },
  discovery: { title: 'Discovery', right: 'seeDiscovery', page: Discovery },
  hardware: { title: 'Hardware', right: 'seeHardware', page: Hardware },
  networks: { title: 'Networks', right: 'seeNetworks', page: Networks },
};

const isOpen = ({ right }: Place): boolean => !right || may(right);

const THEME = 'rackwake.theme';

export function applyTheme(theme = localStorage.getItem(THEME) ?? 'light dark'): void {
  localStorage.setItem(THEME, theme);
  document.documentElement.style.colorScheme = theme;
}

function Outage(): View {
  const { outage } = useCell(fleet);
  return <Trouble>{outage && `${outage} What is shown may be out of date. Trying again…`}</Trouble>;
}

function Chosen({
  path: [section = '', ident, tab = ''],
  query,
}: {
  readonly path: readonly string[];
  readonly query: URLSearchParams;
}): View {
  if (section === 'nodes' && ident) return <NodePage key={ident} ident={ident} tab={tab} />;
  const place = own(PLACES, section);
  if (place && isOpen(place)) return <place.page key={String(query)} query={query} />;
  return (
    <Page title="No such page">
      <Empty title={place ? 'Your roles do not let you see it' : 'There is nothing here'}>
        <a href="#/">Go to the overview</a>
      </Empty>
    </Page>
  );
}

export function Shell(): View {
  const [, visited] = useState({});
  useEffect(() => {
    const onChange = (): void => visited({});
    addEventListener('hashchange', onChange);
    return () => removeEventListener('hashchange', onChange);
  }, []);
  const [address = '', search] = location.hash.slice(2).split('?');
  const path = address.split('/');
  const { name, roles = [], project } = caller.value ?? {};
  return (
    <div class="shell">
      <aside>
        <p class="brand">
          <img src="icon.svg" alt="" /> Rackwake
        </p>
        <nav aria-label="Main">
          {Object.entries(PLACES)
            .filter(([, place]) => place.title && isOpen(place))
            .map(([key, { title }]) => (
              <a href={`#/${key}`} aria-current={key === path[0] ? 'page' : undefined}>
                {title}
              </a>
            ))}
        </nav>
        <div class="who">
          <p>
            <strong>{name}</strong>
            <br />
            <span class="quiet">
              {roles[0]}
              {project && ` in ${project}`}
            </span>
          </p>
          <select
            aria-label="Theme"
            value={localStorage.getItem(THEME) ?? ''}
            onChange={({ currentTarget }) => applyTheme(currentTarget.value)}
          >
            <option value="light dark">System theme</option>
            <option value="light">Light</option>
            <option value="dark">Dark</option>
          </select>
          {hasLogin() && (
            <button type="button" onClick={logOut}>
              Log out
            </button>
          )}
        </div>
      </aside>
      <main>
        <Outage />
        <Chosen path={path} query={new URLSearchParams(search)} />
        <WorkTray />
      </main>
    </div>
  );
}
