/** The BMC's side of `node add`: a URL means Redfish, and anything else IPMI. */
import { redfishAccess } from '../client/redfish-access.ts';
import type { JsonObject } from '../model/json.ts';
import { parse, portNumber } from '../model/parse.ts';
import { invalid, Problem } from '../model/problem.ts';
import { splitHostPort } from '../platform/hosts.ts';
import { bmcPassword, namingOptions } from './bmc-access.ts';
import type { BmcOptions } from './bmc-options.ts';
import { confirm } from './terminal.ts';

export interface EnrolmentOptions extends BmcOptions {
  readonly bmc: string;
  readonly system?: string;
}

/** The fields of a node that lead to its BMC. */
type BmcFields = { readonly driver: string; readonly driver_info: JsonObject };

async function overIpmi(options: EnrolmentOptions): Promise<BmcFields> {
  const { bmc, username, system, caFile, fingerprint, insecure } = options;
  if (system ?? caFile ?? fingerprint ?? insecure)
    throw invalid('--system and the options for certificates are for Redfish. Start --bmc with https://.');
  const { host, port } = splitHostPort(bmc);
  const driver_info = {
    ipmi_address: host,
    ...(port !== undefined && { ipmi_port: parse(portNumber, port, "The BMC's port") }),
    ipmi_username: username,
    ipmi_password: await bmcPassword(options),
  };
  return { driver: 'ipmi', driver_info };
}

async function overRedfish(options: EnrolmentOptions): Promise<BmcFields> {
  const { driverInfo, system: inAddress } = redfishAccess(options.bmc, options);
  const system = options.system ?? inAddress;
  const driver_info = {
    ...driverInfo,
    ...(system && { redfish_system_id: system }),
    redfish_password: await bmcPassword(options),
  };
  return { driver: 'redfish', driver_info };
}

const OWN_OPTIONS = { redfish_system_id: '--system', ipmi_address: '--bmc', ipmi_port: 'its port' };
const UNTRUSTED = /cannot be trusted .* if ((?:[0-9A-F]{2}:){31}[0-9A-F]{2}) is its fingerprint/;

/**
 * Calls `enrol` with the node's fields. The server meets the certificate, since this host may have no route to the BMC.
 * If it cannot trust that, a person is shown the fingerprint, and may pin it.
 */
export async function enrolBmc<T>(options: EnrolmentOptions, enrol: (fields: BmcFields) => Promise<T>): Promise<T> {
  const fields = await (options.bmc.includes('://') ? overRedfish : overIpmi)(options);
  return enrol(fields)
    .catch(async (error: unknown) => {
      const shown = error instanceof Problem && !options.caFile && UNTRUSTED.exec(error.message)?.[1];
      if (!shown || !process.stdin.isTTY || !process.stderr.isTTY) throw error;
      await confirm(`No known CA vouches for the BMC's certificate. Its fingerprint is\n${shown}\nTrust it?`, false);
      return enrol({ ...fields, driver_info: { ...fields.driver_info, redfish_fingerprint: shown } });
    })
    .catch((error: unknown) => {
      if (!(error instanceof Problem)) throw error;
      const hint = error.message.includes('ipmi_address') ? ' For Redfish, start --bmc with https://.' : '';
      throw new Problem(error.kind, namingOptions(error.message, OWN_OPTIONS) + hint);
    });
}
