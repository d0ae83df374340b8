/** From a node's `driver_info` to calls on its BMC. */
import * as z from 'zod';
import type { JsonObject } from '../../model/json.ts';
import { flag, integer, numberAsText, parse, portNumber } from '../../model/parse.ts';
import { problemsOf } from '../../model/problem.ts';
import { unbracketed } from '../../model/url.ts';
import type { Ask, IpmiClient } from '../../protocols/ipmi/client.ts';
import type { BmcTarget } from '../../protocols/ipmi/connect.ts';
import type { Command } from '../../protocols/ipmi/message.ts';
import type { Call, Implementation } from '../interfaces.ts';
import { IpmiPool } from './pool.ts';

export const text: z.ZodType<string> = numberAsText(z.string());
const upToBytes = (limit: number): z.ZodType<string> =>
  text.refine((value) => Buffer.byteLength(value) <= limit, `must be at most ${limit} bytes: IPMI carries no more`);

export const ipmiInfo = z.object({
  ipmi_address: z
    .string()
    .regex(/^[\w.:%[\]-]+$/, 'must be a host name or an IP address')
    .refine((host) => !/^[^:]+:\d+$/.test(host), 'must not hold a port: that goes in ipmi_port')
    .describe("The BMC's IP address or host name. Required."),
  ipmi_port: portNumber.nullish().describe("The BMC's UDP port. Optional; 623 by default."),
  ipmi_username: upToBytes(16).nullish().describe('The user to log in as. Optional; the null user by default.'),
  ipmi_password: upToBytes(20).nullish().describe("That user's password. Optional."),
  ipmi_priv_level: z
    .enum(['ADMINISTRATOR', 'OPERATOR', 'USER', 'CALLBACK'])
    .nullish()
    .describe('The privilege to ask for. Optional; ADMINISTRATOR by default.'),
  ipmi_cipher_suite: integer(0)
    .pipe(z.literal([17, 3]))
    .nullish()
    .describe('17 or 3. Optional; by default 17 is tried, then 3.'),
  ipmi_hex_kg_key: text
    .refine((key) => /^(0x)?([0-9a-f]{2}){1,20}$/i.test(key), 'must be up to 20 bytes in hexadecimal')
    .nullish()
    .describe('The BMC key (K_G) in hexadecimal. Optional.'),
  ipmi_disable_boot_timeout: flag
    .nullish()
    .describe("Stop the BMC's 60-second timer on a boot device choice. Optional; true by default."),
  // Ignoring either would send commands to the wrong machine, or in a way that the operator ruled out.
  ipmi_bridging: z.literal('no', 'must be "no": bridging is not supported').nullish().describe('Only "no". Optional.'),
  ipmi_protocol_version: z
    .literal(['2.0', 2], 'must be "2.0": IPMI 1.5 is not supported')
    .nullish()
    .describe('Only "2.0". Optional.'),
});

type IpmiInfo = z.output<typeof ipmiInfo>;

/** With its secrets. Templates of node definitions leave a key empty to mean that it is not set. */
export const keysOf = ({ kit, node }: Call): JsonObject =>
  Object.fromEntries(Object.entries(kit.vault.reveal(node).driver_info).filter(([, value]) => (value ?? '') !== ''));

export const ipmiInfoOf = (call: Call): IpmiInfo => parse(ipmiInfo, keysOf(call), 'driver_info');

/** The keys of a schema, each with its sentence. */
export const propertiesOf = ({ shape }: z.ZodObject): Record<string, string> =>
  Object.fromEntries(Object.entries(shape).map(([key, schema]) => [key, schema.description ?? '']));

export const ipmiImplementation: Implementation = {
  properties: propertiesOf(ipmiInfo),
  validate: (call) => problemsOf(() => ipmiInfoOf(call)),
};

export function targetOf(info: IpmiInfo): BmcTarget {
  const bmcKey = Buffer.from(info.ipmi_hex_kg_key?.replace(/^0x/i, '') ?? '', 'hex');
  return {
    host: unbracketed(info.ipmi_address),
    port: info.ipmi_port ?? 623,
    username: info.ipmi_username ?? '',
    password: info.ipmi_password ?? '',
    privilege: info.ipmi_priv_level ?? 'ADMINISTRATOR',
    // A key of all zeros means that none is set.
    bmcKey: bmcKey.some(Boolean) ? bmcKey : undefined,
    cipherSuite: info.ipmi_cipher_suite ?? undefined,
  };
}

export const clientOf = (call: Call): IpmiClient => call.kit.shared(IpmiPool).clientFor(targetOf(ipmiInfoOf(call)));

/** For a series of calls, which then unseal the node's credentials only once. */
export function askerFor(call: Call): Ask {
  const client = clientOf(call);
  const options = { timeoutMs: call.kit.settings.ipmi.command_retry_timeout * 1000, signal: call.signal };
  return (command, ...data) => client.call(command, Buffer.from(data), options);
}

export const askBmc = async (call: Call, command: Command, ...data: number[]): Promise<Buffer> =>
  askerFor(call)(command, ...data);
