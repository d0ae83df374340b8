import type { Route } from '../../route.ts';

export const INSPECTION_ROUTES: readonly Route[] = [];
