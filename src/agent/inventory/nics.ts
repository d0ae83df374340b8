import type { JsonObject } from '../../model/json.ts';
import { messageOf } from '../../model/problem.ts';
import { sleep } from '../../platform/clock.ts';
import type { Workshop } from '../workshop.ts';
import type { Tlv } from './lldp.ts';
import { hearLldp, prepareToListen } from './lldp.ts';
import type { Probe } from './probe.ts';
import { positive } from './probe.ts';

type Shop = Pick<Workshop, 'log' | 'signal'>;

/** Copper at 10 Gb/s takes about this long to train. A port with no cable costs all of it. */
const CARRIER_MS = 10_000;
const POLL_MS = 250;

/** The ramdisk brings up only the link that it needs, and one that is down tells nothing of its cable. */
async function awaitCarrier(probe: Probe, name: string, { signal }: Shop): Promise<boolean> {
  const hasCarrier = async (): Promise<boolean> => (await probe.word(`/sys/class/net/${name}/carrier`)) === '1';
  const isUp = await probe.system.run('ip', ['link', 'set', name, 'up']).then(
    () => true,
    () => false,
  );
  for (let left = isUp ? CARRIER_MS : 0; left > 0 && !(await hasCarrier()); left -= POLL_MS)
    await sleep(POLL_MS, undefined, { signal });
  return hasCarrier();
}

/** One that reaches beyond the link, if there is one. */
function addressIn(listing: string, family: 'inet' | 'inet6'): string | null {
  const found = [...listing.matchAll(new RegExp(`\\b${family} ([\\da-f.:]+)`, 'g'))].map(([, address = '']) => address);
  return found.find((address) => !address.startsWith('fe80:')) ?? found[0] ?? null;
}

async function describeNic(probe: Probe, name: string, lldpSeconds: number, shop: Shop): Promise<JsonObject> {
  const folder = `/sys/class/net/${name}`;
  const word = (file: string): Promise<string | null> => probe.word(`${folder}/${file}`);
  // A member of a bond takes on the bond's address.
  const mac_address = (await word('bonding_slave/perm_hwaddr')) ?? (await word('address'));
  const has_carrier = await awaitCarrier(probe, name, shop);
  const listen = (mac: string): Promise<Tlv[]> =>
    hearLldp(probe.system, name, mac, lldpSeconds).catch((error: unknown) => {
      shop.log(`Could not listen for LLDP on ${name}: ${messageOf(error)}`);
      return [];
    });
  const isEthernet = mac_address?.length === 17;
  const lldp = has_carrier && isEthernet && lldpSeconds > 0 ? await listen(mac_address) : null;
  const addresses = await probe.output('ip', 'address', 'show', 'dev', name);
  const bus = await probe.target(`${folder}/device`);
  return {
    name,
    mac_address,
    ipv4_address: addressIn(addresses, 'inet'),
    ipv6_address: addressIn(addresses, 'inet6'),
    has_carrier,
    lldp,
    vendor: await word('device/vendor'),
    product: await word('device/device'),
    driver: await probe.target(`${folder}/device/driver`),
    pci_address: bus && /^[\da-f]+:[\da-f]+:[\da-f]+\.\d$/.test(bus) ? bus : null,
    speed_mbps: positive(await word('speed')),
    client_id: null,
    biosdevname: null,
  };
}

/** Those that are hardware. All wait for their carrier and their switch side by side. */
export async function listNics(probe: Probe, lldpSeconds: number, shop: Shop): Promise<JsonObject[]> {
  if (lldpSeconds > 0) await prepareToListen(probe.system);
  const described = (await probe.names('/sys/class/net')).map(async (name) =>
    (await probe.names(`/sys/class/net/${name}`)).includes('device')
      ? [await describeNic(probe, name, lldpSeconds, shop)]
      : [],
  );
  return (await Promise.all(described)).flat();
}
