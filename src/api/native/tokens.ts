import type { Route } from '../route.ts';

export const TOKEN_ROUTES: readonly Route[] = [];
