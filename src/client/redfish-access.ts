/** From a Redfish BMC's address, and what a command was told about it, to a node's keys. */
import { resolve } from 'node:path';
import { systemInAddress } from '../drivers/redfish/info.ts';
import type { JsonObject } from '../model/json.ts';
import { parse, textAs } from '../model/parse.ts';
import { invalid } from '../model/problem.ts';
import { hostOf } from '../model/url.ts';
import { serviceUrl } from '../protocols/redfish/client.ts';
import type { Trust } from '../protocols/redfish/trust.ts';
import { parseFingerprint } from '../protocols/redfish/trust.ts';

export interface RedfishLogin {
  readonly username: string;
  readonly caFile?: string;
  readonly fingerprint?: string;
  readonly insecure?: boolean;
}

interface RedfishAccess {
  /** The service's root. */
  readonly url: string;
  readonly host: string;
  /** The system that the address names, if it names one. */
  readonly system: string | undefined;
  readonly trust: Trust;
  /** Without the password. */
  readonly driverInfo: JsonObject;
}

export function redfishAccess(
  address: string,
  { username, caFile, insecure, ...options }: RedfishLogin,
): RedfishAccess {
  const url = serviceUrl(address);
  if (!url) throw invalid('The address must be a host name, an IP address, or an http or https URL with no login.');
  const pin = textAs(parseFingerprint, 'a SHA-256 fingerprint').optional();
  const fingerprint = parse(pin, options.fingerprint, '--fingerprint');
  const ca = caFile && resolve(caFile);
  if ((fingerprint || ca) && url.startsWith('http:'))
    throw invalid('An http address has no certificate to check, and would get the password in the clear. Use https.');
  return {
    url,
    host: hostOf(url),
    system: systemInAddress(address),
    trust: fingerprint ? { fingerprint } : ca ? { ca } : !insecure,
    driverInfo: {
      redfish_address: url.replace(/\/redfish\/v1\/$/, ''),
      redfish_username: username,
      ...(fingerprint && { redfish_fingerprint: fingerprint }),
      ...((ca || insecure) && { redfish_verify_ca: ca || false }),
    },
  };
}
