import { AGENT_ROUTES } from './ironic/agents.ts';
import { NODE_STATE_ROUTES } from './ironic/node-states.ts';
import { NODE_ROUTES } from './ironic/nodes.ts';
import { PORT_ROUTES } from './ironic/ports.ts';
import { rootRoutes } from './ironic/root.ts';
import { ADDRESS_ROUTES } from './native/addresses.ts';
import { JOURNAL_ROUTES } from './native/journal.ts';
import type { Route } from './route.ts';

const withRoot = (routes: readonly Route[]): Route[] => [...rootRoutes(routes), ...routes];

export const OPERATOR_ROUTES: readonly Route[] = withRoot([
  ...NODE_ROUTES,
  ...NODE_STATE_ROUTES,
  ...PORT_ROUTES,
  ...AGENT_ROUTES,
  ...JOURNAL_ROUTES,
  ...ADDRESS_ROUTES,
]);

/** All that the provisioning network sees of the API. */
export const MACHINE_ROUTES: readonly Route[] = withRoot(AGENT_ROUTES);
