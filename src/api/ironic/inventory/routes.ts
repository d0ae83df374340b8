import type { Route } from '../../route.ts';
import { PORT_ROUTES } from './ports.ts';

export const INVENTORY_ROUTES: readonly Route[] = [...PORT_ROUTES];
