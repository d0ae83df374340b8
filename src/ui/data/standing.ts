import { hasRun, STATES } from '../../model/states.ts';
import type { Row } from './fleet.ts';

/** The few kinds of state that matter at a glance, in the order in which they are shown. */
export const STANDINGS = {
  failed: 'Failed',
  working: 'At work',
  active: 'Deployed',
  available: 'Available',
  idle: 'Not in use',
  maintenance: 'In maintenance',
} as const;
export type Standing = keyof typeof STANDINGS;

export function standingOf({
  provision_state: state,
  maintenance,
  last_error,
}: Pick<Row, 'provision_state' | 'maintenance' | 'last_error'>): Standing {
  if (hasRun(state)) return 'working';
  if (STATES[state].phase === 'failed' || state === 'error' || last_error) return 'failed';
  if (maintenance) return 'maintenance';
  return state === 'active' || state === 'rescue' ? 'active' : state === 'available' ? 'available' : 'idle';
}
