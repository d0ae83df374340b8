import type { NetworkInterface } from '../interfaces.ts';
import { ALWAYS_VALID } from '../interfaces.ts';

/** `noop`, and `flat` without Neutron: the machine stays on the one network that it is plugged into. */
export const unswitched: NetworkInterface = {
  ...ALWAYS_VALID,
  toService: [],
  toTenant: [],
  leave: [],
  afterFailure: [],
};
