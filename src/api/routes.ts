import { AGENT_ROUTES } from './ironic/agents.ts';
import { ALLOCATION_ROUTES } from './ironic/allocations.ts';
import { CONDUCTOR_ROUTES } from './ironic/conductors.ts';
import { DRIVER_ROUTES } from './ironic/drivers.ts';
import { INSPECTION_ROUTES } from './ironic/inspection/routes.ts';
import { INVENTORY_ROUTES } from './ironic/inventory/routes.ts';
import { NODE_ROUTES } from './ironic/nodes/routes.ts';
import { RECIPE_ROUTES } from './ironic/recipes/routes.ts';
import { rootRoutes } from './ironic/root.ts';
import { ADDRESS_ROUTES } from './native/addresses.ts';
import { AGENT_LOG_ROUTES } from './native/agent-logs.ts';
import { BMC_ROUTES } from './native/bmc.ts';
import { CLUSTER_ROUTES } from './native/cluster.ts';
import { DISCOVERY_ROUTES } from './native/discovery.ts';
import { EXPLANATION_ROUTES } from './native/explanations.ts';
import { HARDWARE_ROUTES } from './native/hardware/routes.ts';
import { IMAGE_CHECK_ROUTES } from './native/image-check.ts';
import { JOURNAL_ROUTES } from './native/journal.ts';
import { KICKSTART_ROUTES } from './native/kickstart.ts';
import { MIGRATION_ROUTES } from './native/migration.ts';
import { NAME_ROUTES } from './native/names.ts';
import { NETWORKING_ROUTES } from './native/networking.ts';
import { operationRoutes } from './native/operations.ts';
import { RESUME_ROUTES } from './native/resume.ts';
import { SITE_ROUTES } from './native/site.ts';
import { SWITCH_ROUTES } from './native/switches.ts';
import { TOKEN_ROUTES } from './native/tokens.ts';
import type { Route } from './route.ts';
import { PUBLIC } from './route.ts';

const withRoot = (routes: readonly Route[]): Route[] => [...rootRoutes(routes), ...routes];

const IRONIC_ROUTES: readonly Route[] = [
  ...NODE_ROUTES,
  ...INVENTORY_ROUTES,
  ...ALLOCATION_ROUTES,
  ...RECIPE_ROUTES,
  ...INSPECTION_ROUTES,
  ...DRIVER_ROUTES,
  ...CONDUCTOR_ROUTES,
  ...AGENT_ROUTES,
];

const PRODUCT_ROUTES = [
  ...withRoot(IRONIC_ROUTES),
  ...JOURNAL_ROUTES,
  ...EXPLANATION_ROUTES,
  ...AGENT_LOG_ROUTES,
  ...IMAGE_CHECK_ROUTES,
  ...KICKSTART_ROUTES,
  ...ADDRESS_ROUTES,
  ...NAME_ROUTES,
  ...SWITCH_ROUTES,
  ...DISCOVERY_ROUTES,
  ...NETWORKING_ROUTES,
  ...TOKEN_ROUTES,
  ...BMC_ROUTES,
  ...HARDWARE_ROUTES,
  ...CLUSTER_ROUTES,
  ...RESUME_ROUTES,
  ...SITE_ROUTES,
  ...MIGRATION_ROUTES,
];

export const OPERATOR_ROUTES: readonly Route[] = [...PRODUCT_ROUTES, ...operationRoutes(PRODUCT_ROUTES)];

/** All that the provisioning network sees of the API. */
export const MACHINE_ROUTES: readonly Route[] = withRoot(IRONIC_ROUTES.filter(({ rule }) => rule === PUBLIC));

const FOR_MONITORS = ['/healthz', '/readyz', '/metrics'];

/** What a process answers on its `--listen` port. A conductor takes what API processes pass on to it. */
export const routesFor = (roles: readonly string[]): readonly Route[] =>
  OPERATOR_ROUTES.filter(
    ({ path, callsBmc }) =>
      roles.includes('api') || FOR_MONITORS.includes(path) || (callsBmc && roles.includes('conductor')),
  );
