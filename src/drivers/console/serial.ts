/** The console interfaces that use IPMI's Serial-over-LAN. They differ only in their `driver_info` keys. */
import * as z from 'zod';
import type { JsonObject } from '../../model/json.ts';
import { parse, portNumber } from '../../model/parse.ts';
import { problemsOf } from '../../model/problem.ts';
import { hostPort } from '../../platform/hosts.ts';
import { readConsole } from '../../store/consoles.ts';
import type { Call } from '../interfaces.ts';
import { ipmiInfo, keysOf, propertiesOf, targetOf } from '../ipmi/bmc.ts';
import { Consoles } from './consoles.ts';
import type { Line, SerialConsole } from './line.ts';

async function describe({ kit, node }: Call): Promise<JsonObject> {
  if (kit.owns(node)) await kit.shared(Consoles).reach(node);
  const listener = (await readConsole(kit.store.read, node.uuid))?.listener;
  if (listener) return { type: 'socat', url: `tcp://${hostPort(listener.host, listener.port)}` };
  const base = kit.settings.api.public_endpoint?.replace(/^http/, 'ws') ?? '';
  return { type: 'websocket', url: `${base}/api/nodes/${node.uuid}/console` };
}

function serialConsole<Info>(keys: z.ZodObject & z.ZodType<Info>, lineIn: (info: Info) => Line): SerialConsole {
  const line = (call: Call): Line => lineIn(parse<Info>(keys, keysOf(call), 'driver_info'));
  return {
    properties: propertiesOf(keys),
    validate: (call) => problemsOf(() => line(call)),
    line,
    describe,
    setEnabled: ({ kit, node }, enabled) => kit.shared(Consoles)[enabled ? 'enable' : 'disable'](node),
  };
}

const terminalPort = portNumber
  .nullish()
  .describe("The console's TCP port on the conductor. Optional; by default one of [console] port_range, or none.");

const named = (key: string, port: number | null | undefined): Line['port'] => (port ? { key, port } : undefined);

export const socatConsole: SerialConsole = serialConsole(
  ipmiInfo.extend({ ipmi_terminal_port: terminalPort }),
  (info) => ({ target: targetOf(info), port: named('ipmi_terminal_port', info.ipmi_terminal_port) }),
);

const { ipmi_username, ipmi_password } = ipmiInfo.shape;

/** The iLO's address is that of its web server, so it may come as a URL or with a port. */
const iloHost = z.preprocess(
  (value) =>
    typeof value === 'string' ? value.replace(/^https?:\/\/|\/.*$/g, '').replace(/^([^:]*|\[.*\]):\d+$/, '$1') : value,
  ipmiInfo.shape.ipmi_address,
);

export const iloConsole: SerialConsole = serialConsole(
  ipmiInfo.pick({ ipmi_port: true, ipmi_priv_level: true, ipmi_cipher_suite: true, ipmi_hex_kg_key: true }).extend({
    ilo_address: iloHost.describe("The iLO's IP address or host name. Required."),
    ilo_username: ipmi_username.nonoptional().describe('The user to log in as. Required.'),
    ilo_password: ipmi_password.nonoptional().describe("That user's password. Required."),
    console_port: terminalPort,
  }),
  (info) => ({
    target: targetOf({
      ...info,
      ipmi_address: info.ilo_address,
      ipmi_username: info.ilo_username,
      ipmi_password: info.ilo_password,
    }),
    port: named('console_port', info.console_port),
  }),
);
