/** The built-in DNS server. It answers for the fleet from the database, and passes other questions on. */
import { namesOf } from '../model/hosts.ts';
import { formatIp, inCidr, parseIp } from '../model/ip.ts';
import { listenProblem } from '../platform/listening.ts';
import type { Message } from '../protocols/dns/message.ts';
import { CLASS, decodeDns, encodeDns, FLAG, OPCODE, TYPE } from '../protocols/dns/message.ts';
import type { DnsServer, Transport } from '../protocols/dns/transport.ts';
import { exchange, serveDns } from '../protocols/dns/transport.ts';
import type { Services } from '../provisioning/services.ts';
import { readHosts } from '../store/names.ts';
import type { Attachment } from './attachments.ts';
import type { Finding } from './dns-zone.ts';
import { Zone } from './dns-zone.ts';
import type { Traffic } from './traffic.ts';

const FRESH_MS = 1000;
/** In a fleet so large that reading it takes a while, answers get older rather than the server busier. */
const REST_PER_READ = 20;
const FORWARD_MS = 2000;
/** Far fewer than the server takes at once, so that a dead forwarder does not keep the fleet's names from it. */
const MAX_FORWARDED = 200;
const DATAGRAM = { plain: 512, extended: 1232 };
/** EDNS (RFC 6891), in which the class is the size of datagram that we take. */
const OUR_EXTENSION = { name: '', type: TYPE.OPT, class: DATAGRAM.extended, ttl: 0, data: Buffer.alloc(0) };

/** Calls `read` again only once its last result is stale. Callers in between share it, and its failure too. */
function recent<T>(read: () => Promise<T>): () => Promise<T> {
  let last: Promise<T> | undefined;
  let staleAt = 0;
  return () => {
    const began = performance.now();
    if (last && began < staleAt) return last;
    staleAt = Number.POSITIVE_INFINITY;
    last = read().finally(() => {
      staleAt = began + Math.max(FRESH_MS, REST_PER_READ * (performance.now() - began));
    });
    return last;
  };
}

function objectionTo({ opcode, questions: [question, ...more] }: Message): Finding['rcode'] | undefined {
  if (opcode !== OPCODE.query) return 'NOTIMP';
  if (!question || more.length > 0) return 'FORMERR';
  return question.class !== CLASS.IN || question.type === TYPE.AXFR || question.type === TYPE.IXFR
    ? 'REFUSED'
    : undefined;
}

/** What is too long for a datagram is left out whole, and the client asks again over TCP. */
function replyTo(query: Required<Message>, transport: Transport, flags: number, finding: Finding): Buffer {
  const extension = query.additionals.find(({ type }) => type === TYPE.OPT);
  const head: Message = {
    id: query.id,
    opcode: query.opcode,
    flags: FLAG.response | (query.flags & FLAG.recurse) | flags,
    rcode: finding.rcode,
    questions: query.questions.slice(0, 1),
    additionals: extension ? [OUR_EXTENSION] : [],
  };
  const whole = encodeDns({ ...head, ...finding });
  const room = Math.max(DATAGRAM.plain, Math.min(extension?.class ?? 0, DATAGRAM.extended));
  return whole.length <= (transport === 'tcp' ? 0xffff : room)
    ? whole
    : encodeDns({ ...head, flags: head.flags | FLAG.truncated });
}

export async function startDns(
  { settings, store, subnets }: Services,
  traffic: Pick<Traffic, 'failed'>,
  { address, cidr }: Attachment,
): Promise<DnsServer | undefined> {
  const { zone, enabled, ttl, port, forwarders, remote_port } = settings.dns;
  if (!zone || !enabled) return undefined;
  const networks = [...subnets.map((subnet) => subnet.cidr), cidr];
  const shape = { zone, ttl, address, networks, servesOnie: settings.onie.installer_dir !== undefined };
  const currentZone = recent(async () => new Zone(shape, namesOf(await readHosts(store.read, Date.now()), zone)));

  let forwarded = 0;
  async function forward(query: Buffer, transport: Transport): Promise<Buffer | undefined> {
    for (const forwarder of forwarded < MAX_FORWARDED ? forwarders : []) {
      const peer = { address: formatIp(forwarder), port: remote_port };
      forwarded++;
      const reply = await exchange(peer, transport, query, AbortSignal.timeout(FORWARD_MS)).catch(() => undefined);
      forwarded--;
      if (reply) return reply;
    }
    return undefined;
  }

  async function answer(bytes: Buffer, client: string, transport: Transport): Promise<Buffer | undefined> {
    const query = decodeDns(bytes);
    if (!query || query.flags & FLAG.response) return undefined;
    const sender = parseIp(client);
    // For anyone else this would be an open resolver.
    const forwards = forwarders.length > 0 && sender !== undefined && networks.some((each) => inCidr(each, sender));
    const reply = (finding: Finding, flags = 0): Buffer =>
      replyTo(query, transport, flags | (forwards ? FLAG.recurses : 0), finding);
    const [question] = query.questions;
    const objection = objectionTo(query);
    if (objection || !question) return reply({ rcode: objection ?? 'FORMERR' });
    const known = await currentZone().catch(traffic.failed);
    if (!known) return reply({ rcode: 'SERVFAIL' });
    const finding = known.find(question);
    if (finding) return reply(finding, FLAG.authoritative);
    if (!forwards) return reply({ rcode: 'REFUSED' });
    return (await forward(bytes, transport)) ?? reply({ rcode: 'SERVFAIL' });
  }

  const host = formatIp(address);
  return serveDns(host, port, { answer, failed: traffic.failed }).catch((error: unknown) => {
    const protocol = (error as NodeJS.ErrnoException).syscall === 'listen' ? 'tcp' : 'udp';
    throw listenProblem(error, { service: 'DNS', protocol, host, port, setting: '[dns] port or enabled' });
  });
}
