/** What a BMC, the switches and DHCP's strangers say about a machine that was powered on and has not asked to boot. */
import type { BootDevice } from '../../drivers/interfaces.ts';
import type { Suspicion } from '../../model/explanation.ts';
import type { Mac } from '../../model/mac.ts';
import type { PowerState } from '../../model/node.ts';
import type { Cable } from '../../model/sighting.ts';
import { labelOfCable } from '../../model/sighting.ts';
import type { PortView } from '../../model/switch-ports.ts';
import { portsMeant } from '../../model/switch-ports.ts';
import type { Stranger } from '../../store/strangers.ts';

export interface Observed {
  readonly macs: readonly Mac[];
  /** It may share the machine's cable. */
  readonly bmcMac: Mac | undefined;
  readonly cables: readonly Cable[];
  /** The one that it has to be on, if the settings tell. */
  readonly vlan: number | undefined;
  readonly power: PowerState | null | undefined;
  readonly bootDevice: BootDevice | undefined;
  readonly guid: string | undefined;
  /** Those that have asked since it was powered on. */
  readonly strangers: readonly Stranger[];
  readonly switches: ReadonlyMap<string, PortView>;
}

/** With no suspicion it is only evidence. */
interface Look {
  readonly suspicion: Suspicion | null;
  readonly message: string;
}

const NAMED = 3;

function atSwitches({ macs, bmcMac, cables, vlan, switches }: Observed): Look[] {
  const sightings = [...switches].flatMap(([name, { learned }]) =>
    learned
      .filter(({ mac }) => macs.includes(mac))
      .map((seen) => ({ ...seen, name, beside: learned.filter(({ port }) => port === seen.port).length })),
  );
  // Every switch on the way learns it on a link that it shares with many. Its own port has the fewest.
  const [nearest] = sightings.toSorted(
    (a, b) => a.beside - b.beside || Number(b.vlan === vlan) - Number(a.vlan === vlan),
  );
  if (nearest) {
    const isWrong = vlan !== undefined && nearest.vlan !== undefined && !sightings.some((seen) => seen.vlan === vlan);
    const where = `${nearest.name} sees ${nearest.mac} on port ${nearest.port}${nearest.vlan ? `, VLAN ${nearest.vlan}` : ''}`;
    return [
      isWrong ? { suspicion: 'wrong-vlan', message: `${where}, not ${vlan}` } : { suspicion: null, message: where },
    ];
  }
  return cables.flatMap((cable): Look[] => {
    const view = switches.get(cable.switch);
    if (!view) return [];
    const meant = portsMeant(cable.port, view.ports);
    const others = view.learned.filter(({ port, mac }) => meant.includes(port) && mac !== bmcMac).map(({ mac }) => mac);
    if (others.length === 0) return [{ suspicion: null, message: `Nothing is seen on ${labelOfCable(cable)}` }];
    const message = `Its cable, ${labelOfCable(cable)}, has ${others.slice(0, NAMED).join(' and ')} on it, which is no port of this node`;
    return [{ suspicion: 'wrong-mac', message }];
  });
}

function amongStrangers({ strangers, guid }: Observed): Look[] {
  const own = strangers.find((stranger) => guid !== undefined && stranger.guid === guid);
  if (own)
    return [
      {
        suspicion: 'wrong-mac',
        message: `${own.mac} asked to boot with this machine's system UUID, and no node has that MAC`,
      },
    ];
  // One that gave another UUID is another machine.
  const possible = strangers.filter((stranger) => !guid || !stranger.guid).map(({ mac }) => mac);
  if (possible.length === 0) return [];
  return [
    { suspicion: null, message: `MACs that no node has asked to boot meanwhile: ${possible.slice(-NAMED).join(', ')}` },
  ];
}

function atBmc({ power, bootDevice }: Observed): Look[] {
  if (power === 'power off')
    return [{ suspicion: 'powered-off', message: 'The BMC says that the machine is off again' }];
  // Firmware clears a one-time choice when it takes it up.
  if (!bootDevice?.boot_device || bootDevice.persistent !== false) return [];
  const message = `The BMC still holds the one-time choice of ${bootDevice.boot_device}, so the firmware has not taken it up`;
  return [{ suspicion: 'boot-override-ignored', message }];
}

export function suspicionsOf(observed: Observed): Look[] {
  const looks = [...amongStrangers(observed), ...atSwitches(observed), ...atBmc(observed)];
  return looks.length > 0
    ? looks
    : [{ suspicion: null, message: 'Neither the BMC nor a switch tells why it has not asked to boot' }];
}
