/** From a node's `driver_info` to its oVirt engine and virtual machine. */
import { stat } from 'node:fs/promises';
import * as z from 'zod';
import { flag, parse } from '../../model/parse.ts';
import { invalid, problemsOf } from '../../model/problem.ts';
import { MiB } from '../../model/size.ts';
import { sha256 } from '../../platform/hash.ts';
import { readTextFile } from '../../platform/reading.ts';
import type { Engine, Vm } from '../../protocols/ovirt/client.ts';
import { OvirtClient } from '../../protocols/ovirt/client.ts';
import type { Call, Implementation } from '../interfaces.ts';
import { keysOf, propertiesOf, text } from '../ipmi/bmc.ts';

const ovirtInfo = z.object({
  ovirt_address: z
    .string()
    .refine(
      (address) => /^[\w.:[\]-]+$/.test(address) && URL.canParse(`https://${address}`),
      'must be a host name or an address, with a port if that is not 443',
    )
    .describe("The engine's host name. Required, unless [ovirt] address is set."),
  ovirt_username: z
    .string()
    .default('admin@internal')
    .describe('With its domain. Optional; admin@internal by default.'),
  ovirt_password: text.describe("That user's password. Required, unless [ovirt] password is set."),
  ovirt_insecure: flag.default(false).describe("Do not verify the engine's certificate. Optional; false by default."),
  ovirt_ca_file: z.string().optional().describe("A file on the conductor with the engine's CA certificate. Optional."),
  // Anything else would be syntax in oVirt's search language.
  ovirt_vm_name: text
    .refine((name) => /^[\p{L}\d._-]+$/u.test(name), 'must have only letters, digits, ".", "_" and "-"')
    .describe("The virtual machine's name. Required."),
});

function ovirtInfoOf(call: Call): z.output<typeof ovirtInfo> {
  const own = keysOf(call);
  const { ovirt } = call.kit.settings;
  // Whoever may edit a node must not be able to have the site's password sent to a host of their choice.
  const isSitesEngine = (own.ovirt_address ?? ovirt.address) === ovirt.address;
  const sites = isSitesEngine ? Object.entries(ovirt).map(([key, value]) => [`ovirt_${key}`, value]) : [];
  return parse(ovirtInfo, { ...Object.fromEntries(sites), ...own }, 'driver_info');
}

export const ovirtImplementation: Implementation = {
  properties: propertiesOf(ovirtInfo),
  validate: (call) => problemsOf(() => ovirtInfoOf(call)),
};

async function readCa(path: string): Promise<string> {
  const found = await stat(path).catch(() => undefined);
  const pem = found?.isFile() && found.size <= MiB ? await readTextFile(path) : '';
  if (pem.includes('-----BEGIN CERTIFICATE-----')) return pem;
  throw invalid('ovirt_ca_file must name a file on the conductor that holds a certificate in PEM.');
}

const MAX_LOGINS = 256;

/** All the machines of one engine share a login. */
class OvirtPool {
  readonly #clients = new Map<string, OvirtClient>();

  clientFor(engine: Engine): OvirtClient {
    const key = sha256(JSON.stringify(engine));
    if (this.#clients.size >= MAX_LOGINS) this.#clients.clear();
    const client = this.#clients.get(key) ?? new OvirtClient(engine);
    this.#clients.set(key, client);
    return client;
  }

  async close(): Promise<void> {
    this.#clients.clear();
  }
}

/** The machine as it is now. */
export async function findVm(call: Call): Promise<{ client: OvirtClient; vm: Vm }> {
  const info = ovirtInfoOf(call);
  const client = call.kit.shared(OvirtPool).clientFor({
    address: info.ovirt_address,
    username: info.ovirt_username,
    password: info.ovirt_password,
    insecure: info.ovirt_insecure,
    ca: info.ovirt_ca_file && !info.ovirt_insecure ? await readCa(info.ovirt_ca_file) : undefined,
  });
  return { client, vm: await client.find(info.ovirt_vm_name, call.signal) };
}
