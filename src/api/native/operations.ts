import type { Route } from '../route.ts';

/** The routes for running the server. `described` are all the others. */
export const operationRoutes = (_described: readonly Route[]): Route[] => [];
