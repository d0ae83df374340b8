/** Keeps destructive work off a machine that is not the one that was enrolled. */
import { plan } from '../../conductor/step.ts';
import type { JsonObject } from '../../model/json.ts';
import { objectOf } from '../../model/loose-json.ts';
import type { Node } from '../../model/node.ts';
import { labelOf } from '../../model/node.ts';
import type { Serials } from '../../model/serial.ts';
import { realSerial, sameSerial } from '../../model/serial.ts';
import type { NoArgs, Outcome, PlannedStep } from '../../model/step.ts';
import { DONE } from '../../model/step.ts';
import { readFacts } from '../../store/facts.ts';
import type { Call, DriverStep } from '../interfaces.ts';

/** All that the BMC knows the machine by. The first is the one that is kept. */
export async function bmcSerials(call: Call): Promise<string[]> {
  const read = (await call.kit.interfacesOf(call.node).management.serials?.(call)) ?? [];
  return read.flatMap((each) => realSerial(each) ?? []);
}

/** An inventory that was read from the BMC has a `sku`, and the BMC's serial. */
export function firmwareSerial(inventory: JsonObject | undefined): string | undefined {
  const system = objectOf(inventory?.system_vendor);
  return 'sku' in system ? undefined : realSerial(system.serial_number);
}

/** The change that records a serial, unless there is one from that source: only a replacement changes it. */
export const firstSerial = ({ serials }: Node, source: keyof Serials, serial: string | undefined): Partial<Node> =>
  serial && !serials[source] ? { serials: { ...serials, [source]: serial } } : {};

export async function lastInspectedSerial({ kit, node }: Call): Promise<string | undefined> {
  return firmwareSerial((await readFacts(kit.store.read, node.uuid, 'inventory'))?.inventory);
}

export const checkSerial: DriverStep<NoArgs> = {
  name: 'node.check_serial',
  onCrash: 'repeat',
  async run({ node, signal }, kit): Promise<Outcome<never>> {
    const call = { kit, node, signal };
    const { bmc, firmware } = node.serials;
    const readings = [
      { teller: 'Its BMC gives', known: bmc, seen: bmc && (await bmcSerials(call))[0] },
      { teller: 'Its last inspection found', known: firmware, seen: firmware && (await lastInspectedSerial(call)) },
    ];
    const changed = readings.find(({ known, seen }) => known && seen && !sameSerial(known, seen));
    if (!changed) return DONE;
    return {
      kind: 'failed',
      error: `${changed.teller} the serial number ${changed.seen}, not ${changed.known}, so the machine was not touched. If its board was swapped, run \`rackwake node replace ${labelOf(node)}\`. If not, correct its BMC's address or its ports.`,
    };
  },
};

/** What destructive work starts with. */
export function serialCheck({ kit, node }: Call): PlannedStep[] {
  const applies = kit.settings.discovery.check_serials && Object.keys(node.serials).length > 0;
  return applies ? [plan(checkSerial, {}, { title: 'Check the serial number' })] : [];
}
