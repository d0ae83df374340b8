import type { Route } from '../../route.ts';
import { DEPLOY_TEMPLATE_ROUTES } from './deploy-templates.ts';
import { RUNBOOK_ROUTES } from './runbooks.ts';

export const RECIPE_ROUTES: readonly Route[] = [...DEPLOY_TEMPLATE_ROUTES, ...RUNBOOK_ROUTES];
