/** What `bmc probe` prints. */
import { stringify } from 'yaml';
import type { JsonObject } from '../../model/json.ts';
import { printable } from '../../model/json.ts';
import type { Survey } from '../../protocols/redfish/survey.ts';
import { formatTable } from '../terminal.ts';

export type Found<T> = T | { readonly error: string };

export interface RedfishFinding {
  readonly version: string | null;
  readonly systems: readonly Survey[];
}

export interface IpmiFinding {
  readonly version: string;
  readonly bmc_version: string;
  /** IANA's enterprise number. */
  readonly manufacturer_id: number;
  readonly power_state: string;
}

interface Findings {
  readonly redfish: Found<RedfishFinding>;
  /** `null` if it was not tried. */
  readonly ipmi: Found<IpmiFinding> | null;
}

export const worked = <T extends object>(found: Found<T> | null): found is T => found !== null && !('error' in found);

/** Each protocol's `driver_info`, without the password. */
export interface Access {
  readonly redfish: JsonObject;
  readonly ipmi: JsonObject;
}

/** In the form that `baremetal create` reads. IPMI's keys stay beside Redfish's, since the console needs them. */
export function nodesFor({ redfish, ipmi }: Findings, access: Access): JsonObject[] {
  if (!worked(redfish)) return worked(ipmi) ? [{ driver: 'ipmi', driver_info: access.ipmi }] : [];
  // IPMI has no way to name one of several systems.
  const hasConsole = worked(ipmi) && redfish.systems.length === 1;
  return redfish.systems.map(({ path, hardware_type, facts, macs }) => ({
    driver: hardware_type,
    console_interface: hasConsole ? 'ipmitool-socat' : 'no-console',
    driver_info: {
      ...access.redfish,
      redfish_system_id: path,
      ...(hasConsole && access.ipmi),
    },
    properties: facts.boot_mode ? { capabilities: `boot_mode:${facts.boot_mode}` } : ({} as JsonObject),
    ports: macs.map((address) => ({ address })),
  }));
}

const rowsOf = (values: object): string[][] =>
  Object.entries(values).map(([name, value]) => [
    `  ${name.replaceAll('_', ' ')}`,
    [value ?? 'unknown'].flat().join(', ') || 'none',
  ]);

/** The findings are comments, so that all of it can be saved as the definition. */
export function formatReport({ redfish, ipmi }: Findings, nodes: readonly JsonObject[]): string {
  const sections = [
    ...(worked(redfish)
      ? redfish.systems.flatMap(({ path, facts, features, problems }) => [
          printable(`Redfish ${redfish.version ?? 'of no stated version'}, ${path}`),
          formatTable([...rowsOf(facts), ...rowsOf(features)]),
          ...problems.map((problem) => printable(`  Could not read ${problem}`)),
        ])
      : [printable(`No Redfish: ${redfish.error}`)]),
    ...(ipmi === null
      ? []
      : worked(ipmi)
        ? ['IPMI', formatTable(rowsOf(ipmi))]
        : [printable(`No IPMI: ${ipmi.error}`)]),
  ];
  const keys = Object.keys(nodes[0]?.driver_info ?? {}).filter((key) => key.endsWith('_username'));
  const advice = `Add ${keys.map((key) => key.replace('username', 'password')).join(' and ')}, then enrol it with \`baremetal create FILE.yaml\`.`;
  const comments = [...sections, '', advice].join('\n').replace(/^/gm, '# ').replace(/ +$/gm, '');
  // Ironic's client reads YAML 1.1, in which an unquoted MAC of digits is a number in base 60.
  return `${comments}\n${stringify({ nodes }, { version: '1.1' }).trimEnd()}`;
}
