/** What a BMC tells anyone. No credential is sent. */

import { tryParseJson } from '../../model/json.ts';
import { MiB } from '../../model/size.ts';
import { CheckingAgent } from '../checking-agent.ts';
import { readBody, send } from '../http.ts';
import { Doc } from './doc.ts';

export interface Greeting {
  /** Of its certificate. */
  readonly fingerprint: string;
  /** Texts that may be, or end in, the machine's serial number. */
  readonly names: readonly string[];
}

/** `undefined` if there is no Redfish service over HTTPS. */
export async function greet(host: string, port: number, timeoutMs: number): Promise<Greeting | undefined> {
  let fingerprint: string | undefined;
  const agent = new CheckingAgent({}, (socket) => {
    fingerprint = socket.getPeerX509Certificate()?.fingerprint256;
    return undefined;
  });
  const options = { timeoutMs, signal: AbortSignal.timeout(timeoutMs), tls: { agent } };
  const body = await send(`https://${host}:${port}/redfish/v1/`, options)
    .then((response) => readBody(response, MiB))
    .catch(() => '');
  const root = new Doc(tryParseJson(String(body)));
  if (!fingerprint || !(root.link('Systems') ?? root.text('RedfishVersion'))) return undefined;
  const names = [root.text('ServiceIdentification'), root.text('Oem', 'Dell', 'ServiceTag')];
  return { fingerprint, names: names.filter((name) => name !== undefined) };
}
