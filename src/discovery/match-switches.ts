/** Which defined switch a device is. */
import type { Mac } from '../model/mac.ts';
import { conflict, notFound } from '../model/problem.ts';
import { sameSerial } from '../model/serial.ts';
import type { Sighting } from '../model/sighting.ts';
import { labelOfCable } from '../model/sighting.ts';
import type { Switch } from '../model/switch.ts';
import { historyWith } from '../model/switch.ts';
import { newSshKey } from '../protocols/ssh/first-contact.ts';
import type { Services } from '../provisioning/services.ts';
import { sightings } from '../store/discovery.ts';
import type { Tx } from '../store/engine.ts';
import { switches } from '../store/switches.ts';
import { lockSwitch, saveSwitch } from './definitions.ts';
import type { Matcher, Verdict } from './rounds.ts';
import { conclude, unmatched } from './rounds.ts';
import type { Planned } from './survey.ts';
import { survey } from './surveying.ts';

export const plannedSwitches = (all: readonly Switch[]): (Planned & Pick<Switch, 'mac'>)[] =>
  all.flatMap(({ name, mac, parent, parent_port }) =>
    parent && parent_port ? [{ label: name, mac, cable: { switch: parent, port: parent_port } }] : [],
  );

const describe = ({ serial, mac }: Pick<Switch, 'serial' | 'mac'>): string =>
  [serial && `serial ${serial}`, mac && `MAC ${mac}`].filter(Boolean).join(' and ');

/** A device that hides its serial passes only with the very MAC that is known. */
function isAnother(known: Switch, { mac, serial }: Sighting): boolean {
  if (known.mac && known.mac !== mac) return true;
  return known.serial !== null && (serial === null ? known.mac === null : !sameSerial(known.serial, serial));
}

async function adopt(
  tx: Tx,
  kit: Services,
  before: Switch,
  device: Sighting,
  how: string,
  base = before,
): Promise<void> {
  // xCAT's own script, which asks by UDP, would never install the key.
  const key = base.own_key || device.waits ? undefined : newSshKey();
  const isNews = base.state === 'defined' || base.mac === null;
  if (!isNews && !key) return;
  await saveSwitch(tx, kit, before, {
    ...base,
    mac: device.mac,
    serial: device.serial ?? base.serial,
    model: device.model ?? base.model,
    architecture: device.architecture ?? base.architecture,
    // xCAT records it under this name too, so an export has it.
    ...(device.architecture && { extra: { ...base.extra, supportedarchs: device.architecture } }),
    ...(key && { own_key: { public: key.public, private: kit.vault.seal(key.private) } }),
    ...(isNews && { state: 'discovered', history: historyWith(base, `${how}, with ${describe(device)}`) }),
  });
}

async function claim(tx: Tx, kit: Services, seen: Switch | undefined, device: Sighting, how: string): Promise<Verdict> {
  const known = seen && (await lockSwitch(tx, seen.name));
  if (!known || known.parent !== seen.parent || known.parent_port !== seen.parent_port)
    return unmatched('Its definition changed meanwhile.');
  const { name } = known;
  if (isAnother(known, device)) {
    const history = historyWith(known, `A switch with ${describe(device)} waits for approval to replace it`);
    if (history !== known.history) await saveSwitch(tx, kit, known, { ...known, history });
    const reason = `It would replace ${name}, which has ${describe(known)}. If that is right: rackwake switch approve ${name}`;
    return { status: 'held', subject: name, replaces: known.mac, reason };
  }
  await adopt(tx, kit, known, device, how);
  return { status: 'matched', subject: name };
}

export const switchMatcher: Matcher = {
  kind: 'switch',
  async prepare({ kit, looking, peers, signal }) {
    const all = await switches.list(kit.store.read);
    const byMac = new Map(all.map((each) => [each.mac, each]));
    const byName = new Map(all.map((each) => [each.name, each]));
    const anyIsNew = looking.some(({ mac }) => !byMac.has(mac));
    const seen = await survey(kit, anyIsNew ? plannedSwitches(all) : [], all, signal);
    return (device) => {
      if (byMac.has(device.mac)) return (tx) => claim(tx, kit, byMac.get(device.mac), device, 'Known by its MAC');
      const found = seen.locate(device.mac, peers);
      if ('reason' in found) return unmatched(found.reason);
      const how = `Discovered on ${labelOfCable(found.cable)}`;
      return (tx) => claim(tx, kit, byName.get(found.planned.label), device, how);
    };
  },
};

/** Lets the device that waits take a known switch's place. All that was learnt of the old one is dropped. */
export async function approveSwitch(tx: Tx, kit: Services, name: string, mac: Mac): Promise<Switch> {
  const known = await lockSwitch(tx, name);
  if (!known) throw switches.missing(name);
  const device = await sightings.get(tx, mac);
  if (!device) throw notFound(`No device with ${mac} is waiting. See \`rackwake discovery list\`.`);
  if (device.kind !== 'switch' || device.subject !== name)
    throw conflict(`The device with ${mac} has not been found in the place of ${name}.`);
  await adopt(tx, kit, known, device, `Replaces the switch with ${describe(known)}`, {
    ...known,
    ...{ serial: null, model: null, architecture: null, host_key: null, own_key: null },
    ...{ state: 'defined', last_error: null, secure_at: null, secure_failures: 0 },
  });
  await conclude(tx, device, { status: 'matched', subject: name });
  return switches.require(tx, name);
}
