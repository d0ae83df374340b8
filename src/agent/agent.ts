import { EventEmitter, once } from 'node:events';
import { readFile } from 'node:fs/promises';
import type { AddressInfo } from 'node:net';
import type { KeyedCertificate } from '../formats/x509.ts';
import { selfSign } from '../formats/x509.ts';
import type { Mac } from '../model/mac.ts';
import { sleep } from '../platform/clock.ts';
import { ifExists, writePrivateFile } from '../platform/files.ts';
import { hostPort } from '../platform/hosts.ts';
import { VERSION } from '../platform/installation.ts';
import { API_SINCE } from '../protocols/agent/messages.ts';
import type { Identity } from './api.ts';
import { Api } from './api.ts';
import { setClock } from './clock.ts';
import type { BootOrders } from './command-line.ts';
import { createCommandServer } from './command-server.ts';
import { CommandQueue } from './commands.ts';
import { inspect } from './inventory/inspect.ts';
import { logCommands, recording } from './logs.ts';
import type { Workshop } from './workshop.ts';

interface AgentOptions extends Workshop, Partial<BootOrders> {
  readonly apiUrl: string;
  readonly macs: readonly Mac[];
  /** Where to listen: an address that the conductor can reach. */
  readonly host: string;
  readonly port: number;
  /** A file that lasts as long as this boot. Lookup gives the token once, so an agent that restarts finds it here. */
  readonly sessionFile?: string;
}

interface Session extends Identity {
  readonly apiVersion: number;
  readonly tls: KeyedCertificate | undefined;
}

/** In the session's file once the agent has taken its last command. */
const RETIRED = 'retired';
const HOUR_MS = 3_600_000;

async function introduce(options: AgentOptions): Promise<Session> {
  const { inspection, macs, nodeUuid, token, host } = options;
  const api = new Api(options);
  await setClock(options, await api.time());
  const apiVersion = await api.version();
  const inspected =
    inspection && (await api.postInventory(inspection.url, await inspect(options, inspection.lldpSeconds)));
  const identity = await api.lookUp(macs, nodeUuid ?? inspected, token);
  const tls = apiVersion >= API_SINCE.certificates ? selfSign('rackwake-agent', [host]) : undefined;
  return { ...identity, apiVersion, tls };
}

/** Takes commands and sends heartbeats, until a command that is the last. */
async function serve(options: AgentOptions, session: Session, lines: readonly string[]): Promise<void> {
  const { host, port, log } = options;
  const { uuid, token, heartbeatTimeoutMs, tls } = session;
  const retirement = new AbortController();
  const signal = AbortSignal.any([options.signal, retirement.signal]);
  const api = new Api({ ...options, signal });
  const news = new EventEmitter();
  const queue = new CommandQueue(options, () => news.emit('beat'), logCommands(lines, token));
  const server = createCommandServer(queue, token, {
    tls,
    listsForAnyone: session.apiVersion < API_SINCE.tokenOnListing,
    onRetired: () => retirement.abort(),
  });
  try {
    await once(server.listen(port, host), 'listening');
    const callback_url = `${tls ? 'https' : 'http'}://${hostPort(host, (server.address() as AddressInfo).port)}`;
    const beat = {
      callback_url,
      agent_token: token,
      agent_version: VERSION,
      ...(tls && { agent_verify_ca: tls.cert }),
    };
    log(`This is node ${uuid}, listening at ${callback_url}`);
    for (;;) {
      // Armed before the heartbeat goes out, so that a command that ends meanwhile gets one of its own.
      const due = once(news, 'beat', { signal });
      const timer = setTimeout(() => news.emit('beat'), heartbeatTimeoutMs * (0.3 + 0.3 * Math.random()));
      await Promise.all([due, api.heartbeat(uuid, beat)]).finally(() => clearTimeout(timer));
    }
  } catch (error) {
    if (!retirement.signal.aborted) throw error;
  } finally {
    server.close().closeAllConnections();
  }
}

/** Sends an inventory if told to, looks up its node and does as the conductor says, until the signal ends it. */
export async function runAgent(given: AgentOptions): Promise<never> {
  const { lines, log } = recording(given.log);
  const options = { ...given, log };
  const { sessionFile, signal } = options;
  const remember = async (text: string): Promise<unknown> => sessionFile && writePrivateFile(sessionFile, text);
  const remembered = sessionFile && (await ifExists(readFile(sessionFile, 'utf8')));
  if (remembered) log('The agent has restarted within this boot');
  if (remembered !== RETIRED) {
    const session: Session = remembered ? JSON.parse(remembered) : await introduce(options);
    await remember(JSON.stringify(session));
    await serve(options, session, lines);
    await remember(RETIRED);
  }
  log('Taking no more commands in this boot');
  for (;;) await sleep(HOUR_MS, undefined, { signal });
}
