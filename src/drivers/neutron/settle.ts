/** A switch driver may go on working after Neutron has answered. Its port turns ACTIVE when it is through. */
import type { NeutronPort } from '../../model/neutron.ts';
import { describePorts } from '../../model/neutron.ts';
import { formatDuration } from '../../model/time.ts';
import type { Call } from '../interfaces.ts';
import { isBootOption } from './boot-options.ts';
import { neutronFor } from './move.ts';
import { isFlat } from './wanted.ts';

const POLL_MS = 2000;

/** The times are in milliseconds since the epoch. */
export type Settling = { readonly pending: string[]; readonly giveUpAt: number; readonly notBefore: number };

type Settled = { readonly later: Settling; readonly pollMs: number } | { readonly trouble?: string };

export function settlingOf({ kit, node }: Call, bound: readonly NeutronPort[]): Settling {
  const { port_active_timeout, port_setup_delay } = kit.settings.neutron;
  // A flat network works whether or not any driver has claimed the port.
  const awaited = isFlat(node) || port_active_timeout === 0 ? [] : bound.filter((port) => !port.failed);
  const boots = bound.some(({ options }) => options.some(isBootOption));
  return {
    pending: awaited.filter(isComingUp).map(({ id }) => id),
    giveUpAt: Date.now() + 1000 * port_active_timeout,
    notBefore: boots ? Date.now() + 1000 * port_setup_delay : 0,
  };
}

/** One that its owner has switched off stays DOWN. */
const isComingUp = ({ status, admin_state_up }: NeutronPort): boolean => admin_state_up && status !== 'ACTIVE';

export async function settle(call: Call, settling: Settling): Promise<Settled> {
  const neutron = neutronFor(call);
  // Taken first, so that only a look that began after the deadline can end the wait.
  const now = Date.now();
  const late: NeutronPort[] = [];
  for (const id of settling.pending) {
    const port = await neutron.port(id);
    if (port?.host !== call.node.uuid)
      return { trouble: `Neutron's port ${id} has been deleted or unbound meanwhile.` };
    if (port.failed || port.status === 'ERROR')
      return { trouble: `Neutron could not set up ${describePorts([port])}. Check its log and its switch driver.` };
    if (isComingUp(port)) late.push(port);
  }
  if (late.length > 0 && now >= settling.giveUpAt) {
    const waited = formatDuration(1000 * call.kit.settings.neutron.port_active_timeout);
    return {
      trouble: `Neutron has not made ${describePorts(late)} ACTIVE within ${waited}. Check its switch driver and DHCP agent, or set [neutron] port_active_timeout = 0 if they report no status.`,
    };
  }
  const left = late.length > 0 ? Math.min(POLL_MS, settling.giveUpAt - now) : settling.notBefore - now;
  return left > 0 ? { later: { ...settling, pending: late.map(({ id }) => id) }, pollMs: left } : {};
}
