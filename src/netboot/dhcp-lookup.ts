/** What the inventory has on a MAC. Machines ask by the rack, so questions that arrive together share their reads. */
import type { Assignment } from '../model/address.ts';
import type { Ipv4 } from '../model/ipv4.ts';
import type { Mac } from '../model/mac.ts';
import type { Recognised } from '../provisioning/recognition.ts';
import type { Reader } from '../store/engine.ts';
import { ports } from '../store/inventory.ts';
import { addresses, nodes } from '../store/tables.ts';

export interface OnRecord {
  readonly known: Recognised | undefined;
  readonly reservations: readonly Assignment<Ipv4>[];
}

const MACS_PER_READ = 64;

async function readAll(db: Reader, macs: readonly Mac[]): Promise<(mac: Mac) => OnRecord> {
  const [found, reserved] = await Promise.all([
    ports.list(db, { address: { oneOf: macs } }),
    addresses.list(db, { mac: { oneOf: macs }, kind: 'reserved' }),
  ]);
  const owners = found.length > 0 ? await nodes.list(db, { uuid: { oneOf: found.map((port) => port.node_uuid) } }) : [];
  return (mac) => {
    const port = found.find(({ address }) => address === mac);
    const node = port && owners.find(({ uuid }) => uuid === port.node_uuid);
    return { known: node && { node, port }, reservations: reserved.filter((each) => each.mac === mac) };
  };
}

interface Batch {
  readonly macs: Mac[];
  readonly result: ReturnType<typeof readAll>;
}

/** The batch that is still taking questions. Nothing is cached: each is read after all of its questions came. */
const gathering = new WeakMap<Reader, Batch>();

function gather(db: Reader): Batch {
  const macs: Mac[] = [];
  const result = new Promise(setImmediate).then(() => {
    gathering.delete(db);
    return readAll(db, macs);
  });
  gathering.set(db, { macs, result });
  return { macs, result };
}

export async function lookUp(db: Reader, mac: Mac): Promise<OnRecord> {
  const open = gathering.get(db);
  const { macs, result } = open && open.macs.length < MACS_PER_READ ? open : gather(db);
  macs.push(mac);
  return (await result)(mac);
}
