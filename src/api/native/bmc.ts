import type { Route } from '../route.ts';

export const BMC_ROUTES: readonly Route[] = [];
