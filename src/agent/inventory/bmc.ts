/** Where the BMC says that it is on the network, asked from inside the machine. */
import { addressIn, isNowhere } from '../../model/inspection/networks.ts';
import type { JsonObject } from '../../model/json.ts';
import { parseMac } from '../../model/mac.ts';
import type { Probe } from './probe.ts';
import { field } from './probe.ts';

/** Any of IPMI's channels 1 to 11 may be the LAN. Channel 0 never is. */
const CHANNELS = Array.from({ length: 11 }, (_, at) => String(at + 1));

const usable = (address: string | null | undefined): address is string =>
  Boolean(address && addressIn(address) !== undefined && !isNowhere(address) && !address.startsWith('fe80:'));

async function ipv6On(probe: Probe, channel: string): Promise<string | null> {
  for (const kind of ['dynamic_addr', 'static_addr']) {
    const listing = await probe.output('ipmitool', 'lan6', 'print', channel, kind);
    const active = [...listing.matchAll(/Address: +([\da-f:]+)\/\d+\s+Status: +active/gi)].map(
      ([, address]) => address,
    );
    if (active.some(usable)) return active.find(usable) ?? null;
  }
  return null;
}

export async function describeBmc(probe: Probe): Promise<JsonObject> {
  await probe.output('modprobe', '-a', 'ipmi_si', 'ipmi_devintf');
  // One that is absent or hangs is asked once, not for each channel.
  for (const channel of (await probe.output('ipmitool', 'mc', 'info')) ? CHANNELS : []) {
    const lan = await probe.output('ipmitool', 'lan', 'print', channel);
    if (!lan) continue;
    const address = field(lan, 'IP Address');
    const bmc_address = usable(address) ? address : null;
    const bmc_v6address = await ipv6On(probe, channel);
    const bmc_mac = parseMac(field(lan, 'MAC Address') ?? '') ?? null;
    if (bmc_address || bmc_v6address) return { bmc_address, bmc_v6address, bmc_mac };
  }
  return { bmc_address: null, bmc_v6address: null, bmc_mac: null };
}
