/** The parameters that the built-in tasks read and set, under Digital Rebar's names. docs/parameters.md is made from this. */
import * as z from 'zod';
import { proxyUrl } from '../access.ts';
import { parseIp, plainIp } from '../ip.ts';
import { parseIpv4 } from '../ipv4.ts';
import type { Json } from '../json.ts';
import { flag, integer, jsonObject, jsonValue } from '../parse.ts';
import { flashItem } from './flash.ts';
import { closed, contentName, fileOrUrl, sha256Text, text } from './schemas.ts';
import { PIPELINE_NAMES, STAGE_NAMES, STAGES } from './stages.ts';
import { volumeSpecs } from './volume-spec.ts';

export interface Parameter<T = unknown> {
  readonly schema: z.ZodType<T>;
  readonly help: string;
  readonly fallback?: Json | undefined;
  readonly secret?: boolean | undefined;
  /** It is about one machine, so no profile may have it. */
  readonly own?: boolean;
  /** Its value names tasks. */
  readonly namesTasks?: boolean;
}

const given = <T>(schema: z.ZodType<T>, fallback: NoInfer<T> & Json, help: string): Parameter<T> => ({
  schema,
  fallback,
  help,
});
const optional = <T>(schema: z.ZodType<T>, help: string): Parameter<T | undefined> => ({ schema, help });
const off = (help: string): Parameter<boolean> => given(flag, false, help);
const secret = (help: string): Parameter<string | undefined> => ({ schema: text, help, secret: true });
const own = <T>(parameter: Parameter<T>): Parameter<T> => ({ ...parameter, own: true });
const output = <T>(schema: z.ZodType<T>, help: string): Parameter<T | undefined> => own(optional(schema, help));

const anyIp = z.string().refine((address) => parseIp(address) !== undefined, 'must be an IP address');
const hostIp = anyIp.overwrite(plainIp);
const isMask = (mask: string): boolean => /^1+0*$/.test(parseIpv4(mask)?.toString(2) ?? '');
const isPrefix = (length: string): boolean => /^[1-9]\d*$/.test(length) && Number(length) < 128;
const netmask = text
  .overwrite(plainIp)
  .refine((mask) => isMask(mask) || isPrefix(mask), "must be a netmask, or an IPv6 prefix's length");
const programs = z.array(z.string().regex(/^\w[\w.+-]{0,99}$/, "must be a program's name")).max(64);
const pipelines = z.array(z.enum(PIPELINE_NAMES));

export const toolFile = closed({ file: fileOrUrl, sha256: sha256Text, name: contentName.optional() });

const toolCommand = closed({
  command: z.array(text).min(1),
  input: text.optional(),
  output: text.optional(),
  exit_codes: z.record(z.string().regex(/^\d{1,3}$/), integer(0, 255)).optional(),
});
export type ToolCommand = z.output<typeof toolCommand>;

const INPUTS = {
  'rs-debug-enabled': off("Journal each task's parameters and findings, and trace scripts."),
  'proxy-servers': optional(z.array(proxyUrl), 'Proxies for remote files. The first is used.'),
  'universal/compose': given(z.array(text), [], 'Lists and objects to combine across all layers.'),
  'universal/application': optional(contentName, "The machine's role, for classification."),
  'universal/hardware': optional(contentName, 'Stands for `VENDOR-MODEL` in classification.'),
  'universal/on-discovery': given(pipelines, [], 'Pipelines to run when a machine enrols itself.'),
  'universal/before-deploy': given(pipelines, [], 'Pipelines to run at the start of each deploy.'),
  'universal/baseline-profile': optional(contentName, 'The profile that a baseline makes. By default `baseline-NODE`.'),
  'rack/bom': optional(contentName, 'The bill of materials, for classification.'),
  'rack/name': optional(text, 'The rack, for rollouts. By default `rack` in `extra` or `properties`.'),
  'hardware-tools': given(z.array(toolFile), [], 'What `hardware-install` fetches: `file`, `sha256`, `name`.'),
  'tool-runner-commands': given(
    z.partialRecord(z.enum(STAGE_NAMES), z.array(toolCommand)),
    {},
    'What `tool-runner` runs, by stage.',
  ),

  'ipmi/prefer-v6': off('Take the calculated values from IPv6, if the BMC has such an address.'),
  'ipmi/force-protocol': optional(z.enum(['v4', 'v6']), 'Take them from `v4` or `v6`, whatever the BMC has.'),
  'ipmi/in-band': off('Reach the BMC through the agent.'),
  'ipmi/skip-config': off("Skip the BMC's configuration and certificate."),
  'ipmi/configure/no-bmc-fatal': off('Fail where `ipmi/enabled` is false.'),
  'ipmi/configure/network': off("Set the BMC's address."),
  'ipmi/configure/ip-mode': given(z.enum(['dhcp', 'static']), 'dhcp', '`dhcp`, which is for IPv4, or `static`.'),
  'ipmi/configure/address': own(optional(hostIp, 'For `static`: IPv4 or IPv6.')),
  'ipmi/configure/netmask': optional(netmask, "For `static`. With IPv6, the prefix's length."),
  'ipmi/configure/gateway': optional(hostIp, 'For `static`.'),
  'ipmi/configure/reserve-ip': given(flag, true, 'Reserve that address, or the leased one, in our DHCP server.'),
  'ipmi/configure/hostname': own(optional(contentName, "The BMC's host name.")),
  'ipmi/configure/domain': optional(contentName, 'Its domain.'),
  'ipmi/configure/dns-servers': optional(z.array(anyIp), 'Its name servers.'),
  'ipmi/configure/ntp-servers': optional(z.array(text), 'Its time servers.'),
  'ipmi/configure/timezone': optional(text, "Its time zone, in the BMC's words."),
  'ipmi/configure/user': off("Make an administrator's account, which becomes the node's login."),
  'ipmi/configure/username': given(text, 'root', "That account's name."),
  'ipmi/configure/userid': optional(integer(2, 63), 'Its slot, if it is new. By default the first free one.'),
  'ipmi/configure/password': secret('Its password.'),
  'ipmi/configure/generate-random-password': off('Give each machine a password of its own instead.'),
  'ipmi/configure/password-max-age': optional(integer(1), 'Days after which a random password is replaced.'),
  'ipmi/configure/generate-csr': off('Have the BMC make a signing request, unless `ipmi/csr` is set.'),
  'ipmi/configure/cert-country': optional(text, 'For that request.'),
  'ipmi/configure/cert-province': optional(text, 'For that request.'),
  'ipmi/configure/cert-locality': optional(text, 'For that request.'),
  'ipmi/configure/cert-org': optional(text, 'For that request.'),
  'ipmi/configure/cert-org-unit': optional(text, 'For that request.'),
  'ipmi/configure/post-csr-task': { ...optional(contentName, 'A task that gets it signed.'), namesTasks: true },
  'ipmi/configure/certificate': optional(text, 'The certificate to install, in PEM.'),
  'ipmi/configure/key': secret('Its key in PEM, unless the BMC made the request.'),

  'bios-target-configuration': given(jsonObject, {}, 'The settings to have, by name.'),
  'bios-target-configuration-compose': off('Combine those of all layers.'),
  'bios-skip-config': off('Skip the BIOS.'),

  'raid-target-config': given(volumeSpecs, [], 'The volumes to have.'),
  'raid-clear-config': off('Delete the present volumes, if they are not those.'),
  'raid-skip-config': off('Skip RAID. Set once it has been configured.'),
  'raid-usable-utilities': given(
    programs,
    ['ssacli', 'storcli64', 'perccli64', 'MegaCli64', 'mvcli', 'mnv_cli'],
    'The programs that `raid-install-tools` looks for, the best first.',
  ),
  'raid-baseline-generic': given(flag, true, 'Record how many disks a volume has, not which.'),
  'raid-skip-encryption': off('Skip encryption. Set once it has been enabled.'),
  'raid-encryption-key': secret("The key's identifier. By default the machine's serial number."),
  'raid-encryption-password': secret('Its password. By default a random one.'),
  'raid-encryption-password-save': off('Keep a random password in `raid-encryption-password`.'),

  'flash-method': given(
    z.enum(['list', 'block', 'list-then-block']),
    'list-then-block',
    '`list`, `block`, or the list if there is one.',
  ),
  'flash-list': optional(z.array(flashItem).max(100), 'The files to flash, in order.'),
  'flash-list-force': off('Give every item `Force`.'),
  'flash-list-check-list': optional(z.array(text), 'Files to skip. Each is added once it is flashed.'),
  'flash-block-release': optional(contentName, 'The release to flash by block.'),
  'flash-target-versions': given(z.record(z.string(), text), {}, "Versions by component, in place of the release's."),
  'flash-override-manufacturer': optional(contentName, 'Stands for the vendor when flashing.'),
  'skip-flash': off('Skip firmware.'),
};

const OUTPUTS = {
  'ipmi/enabled': optional(flag, 'Whether the BMC has an address. False skips its configuration.'),
  'ipmi/macaddr': output(text, "The BMC's MAC."),
  ...(Object.fromEntries(
    ['address', 'netmask', 'ipsrc', 'gateway'].flatMap((field) => [
      [`ipmi/${field}`, output(text, 'Of the preferred protocol.')],
      [`ipmi/${field}-v4`, output(text, 'From the BMC.')],
      [`ipmi/${field}-v6`, output(text, 'From the BMC.')],
    ]),
  ) as Record<
    `ipmi/${'address' | 'netmask' | 'ipsrc' | 'gateway'}${'' | '-v4' | '-v6'}`,
    Parameter<string | undefined>
  >),
  'ipmi/username': output(text, 'The account that was made.'),
  'ipmi/password': own(secret('Its password.')),
  'ipmi/password-set-at': output(text, 'When a random one was set.'),
  'ipmi/csr': output(text, "The BMC's signing request."),
  'ipmi/certificate-installed': output(text, 'The fingerprint of the certificate that was installed.'),
  'bios-driver': output(text, "The machine's vendor."),
  'bios-current-configuration': output(jsonValue, 'The settings, by name.'),
  'bios-last-attempted-configuration': own(given(jsonObject, {}, 'What differed before the last pass.')),
  'bios-applied-passwords': {
    ...output(jsonObject, 'Those that were sent, since none can be read back.'),
    secret: true,
  },
  'raid-current-config': output(jsonValue, 'The controllers, with their drives and volumes.'),
  'raid-available-utilities': optional(programs, 'Those of the usable ones that `raid-install-tools` found.'),
  'flash-current-config': output(jsonValue, 'The versions, by component.'),
  'flash-list-installed': output(z.array(text), 'The files that are in place.'),
  'flash-list-installed-hash': output(text, 'The SHA-256 of that list as JSON.'),
  'universal/baseline': output(jsonObject, 'The parameters that a baseline has gathered so far.'),
};

const TASK_LISTS = Object.entries(STAGES).map(([name, { list, tasks }]): [string, Parameter] => [
  list,
  { ...given(z.array(contentName), [...tasks], `The tasks of the stage \`${name}\`.`), namesTasks: true },
]);

type Typed = typeof INPUTS & typeof OUTPUTS;
export type ParameterName = keyof Typed;
export type ValueOf<Name extends ParameterName> = Typed[Name] extends Parameter<infer T> ? T : never;

export const PARAMETERS: Readonly<Record<string, Parameter>> = {
  ...INPUTS,
  ...OUTPUTS,
  ...Object.fromEntries(TASK_LISTS),
};

/** Digital Rebar's manual and its code disagree on these. */
export const ALIASES: Readonly<Record<string, ParameterName>> = {
  'rs-debug-enable': 'rs-debug-enabled',
  'flash-manufacturer-override': 'flash-override-manufacturer',
  'bios-current-config': 'bios-current-configuration',
};
