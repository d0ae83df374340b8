/** What two entries, or an entry and a node, must not share. */
import { clashes } from '../../discovery/definitions.ts';
import type { BmcAddress } from '../../drivers/bmc-address.ts';
import { bmcAddressesOf, isSameMachine, showBmc } from '../../drivers/bmc-address.ts';
import type { JsonObject } from '../../model/json.ts';
import { groupBy } from '../../model/lists.ts';
import type { Node } from '../../model/node.ts';
import type { Finding } from '../../model/plan.ts';
import type { SiteNode } from '../../model/site.ts';
import { labelOfEntry, portsIn } from '../../model/site.ts';

export function repeatedIn(entries: readonly SiteNode[]): Finding[] {
  const named = entries.map((entry) => ({ name: labelOfEntry(entry), uuid: entry.uuid ?? null }));
  const macs = entries.flatMap((entry) =>
    portsIn(entry).map(({ address }) => ({ name: labelOfEntry(entry), address })),
  );
  const twice = [...groupBy(named, ({ name }) => name)].filter(([, alike]) => alike.length > 1);
  return [
    ...twice.map(([subject]) => ({ subject, kind: 'repeated name', message: 'It is defined twice.' })),
    ...clashes('Node', named, { UUID: ({ uuid }) => uuid }, named),
    ...clashes('Node', macs, { MAC: ({ address }) => address }, macs),
  ];
}

/** One may name it by its UUID, and another by its name or a port. */
export function sameNodeIn(matched: readonly { entry: SiteNode; node: Node | undefined }[]): Finding[] {
  return [...groupBy(matched, ({ node }) => node?.uuid ?? '')].flatMap(([uuid, alike]) => {
    const [subject = '', ...others] = new Set(alike.map(({ entry }) => labelOfEntry(entry)));
    return uuid && others.length > 0
      ? [{ subject, kind: 'repeated name', message: `It is the same node as ${others.join(' and ')}.` }]
      : [];
  });
}

export interface Managed {
  readonly label: string;
  readonly driver: string;
  readonly driver_info: JsonObject;
  /** Its BMC is set by this plan. */
  readonly isEdited: boolean;
}

/** Blades share their enclosure's address, and differ in these. */
const bridgeOf = ({ driver_info: info }: Managed): string =>
  JSON.stringify([info.ipmi_target_channel, info.ipmi_target_address, info.ipmi_transit_address]);

/** Two nodes with one BMC are one machine, and deploying either would wipe what the other is running. */
export function sharedBmcs(all: readonly Managed[]): Finding[] {
  const doors = all.flatMap((node) =>
    bmcAddressesOf(node)
      .slice(0, 1)
      .map((bmc): Managed & { bmc: BmcAddress } => ({ ...node, bmc })),
  );
  return [
    ...groupBy(doors, (each) => `${each.bmc.host.toLowerCase()}${each.bmc.door} ${bridgeOf(each)}`).values(),
  ].flatMap((alike) => {
    const bySystem = groupBy(alike, ({ bmc }) => bmc.system?.toLowerCase() ?? '');
    return alike.flatMap((node) => {
      const rivals =
        node.bmc.system === undefined
          ? alike
          : [...(bySystem.get(node.bmc.system.toLowerCase()) ?? []), ...(bySystem.get('') ?? [])];
      const twin = node.isEdited && rivals.find((other) => other !== node && isSameMachine(other.bmc, node.bmc));
      return twin
        ? [
            {
              subject: node.label,
              kind: 'repeated BMC',
              message: `Node ${twin.label} has the BMC at ${showBmc(node.bmc)} too.`,
            },
          ]
        : [];
    });
  });
}
