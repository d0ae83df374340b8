import { setTraits } from '../../../provisioning/nodes.ts';
import type { Route } from '../../route.ts';
import { traitRoutes } from '../traits.ts';
import { NODE_FACT_ROUTES } from './facts.ts';
import { NODE_HISTORY_ROUTES } from './history.ts';
import { NODE_LIST_ROUTES } from './list.ts';
import { NODE_MANAGEMENT_ROUTES } from './management.ts';
import { NODE_PASSTHRU_ROUTES } from './passthru.ts';
import { NODE_RECORD_ROUTES } from './record.ts';
import { NODE } from './resource.ts';
import { NODE_STATE_ROUTES } from './states.ts';

export const NODE_ROUTES: readonly Route[] = [
  ...NODE_LIST_ROUTES,
  ...NODE_RECORD_ROUTES,
  ...NODE_STATE_ROUTES,
  ...NODE_MANAGEMENT_ROUTES,
  ...NODE_PASSTHRU_ROUTES,
  ...NODE_FACT_ROUTES,
  ...NODE_HISTORY_ROUTES,
  ...traitRoutes(NODE, {
    since: 37,
    before: { read: 'wrong-version', write: 'wrong-method' },
    rules: {
      list: 'baremetal:node:traits:list',
      set: 'baremetal:node:traits:set',
      delete: 'baremetal:node:traits:delete',
    },
    save: setTraits,
  }),
];
