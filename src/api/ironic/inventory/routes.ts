import type { Route } from '../../route.ts';
import { CHASSIS_ROUTES } from './chassis.ts';
import { EVENTS_ROUTE } from './events.ts';
import { PORTGROUP_ROUTES } from './portgroups.ts';
import { PORT_ROUTES } from './ports.ts';
import { VIF_ROUTES } from './vifs.ts';
import { VOLUME_ROUTES } from './volumes.ts';

export const INVENTORY_ROUTES: readonly Route[] = [
  ...PORT_ROUTES,
  ...PORTGROUP_ROUTES,
  ...CHASSIS_ROUTES,
  ...VOLUME_ROUTES,
  ...VIF_ROUTES,
  EVENTS_ROUTE,
];
