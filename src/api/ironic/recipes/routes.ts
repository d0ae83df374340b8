import type { Route } from '../../route.ts';

export const RECIPE_ROUTES: readonly Route[] = [];
