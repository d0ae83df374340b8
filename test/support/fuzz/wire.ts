/** Parsers of what arrives in a datagram or a frame. */
import { ok, deepStrictEqual as same } from 'node:assert';
import { gzipSync } from 'node:zlib';
import { tlvsOf } from '../../../src/agent/inventory/lldp.ts';
import { linkFrom } from '../../../src/model/inspection/lldp.ts';
import { parseIpv6 } from '../../../src/model/ipv6.ts';
import { announcedVlans } from '../../../src/protocols/agent/vlans.ts';
import { duidOfMac, machineIdOf6, macOf6 } from '../../../src/protocols/dhcp/identity6.ts';
import { traitsOf } from '../../../src/protocols/dhcp/options.ts';
import { decodeDhcp, encodeDhcp, LONGEST_BOOT_FILE, OPTION } from '../../../src/protocols/dhcp/packet.ts';
import {
  associationIn,
  associationOption,
  decodeDhcp6,
  encodeDhcp6,
  OPTION6,
} from '../../../src/protocols/dhcp/packet6.ts';
import { bootClientOf, bootClientOf6, HTTP_CLIENT_CLASS, machineIdOf } from '../../../src/protocols/dhcp/pxe.ts';
import { decodeDns, encodeDns, TYPE } from '../../../src/protocols/dns/message.ts';
import { addressRecord, soaRecord } from '../../../src/protocols/dns/records.ts';
import { parseReverseName } from '../../../src/protocols/dns/reverse.ts';
import { sign, signatureFault } from '../../../src/protocols/dns/tsig.ts';
import { parseFindme } from '../../../src/protocols/findme.ts';
import { ipmiAdmin } from '../../../src/protocols/ipmi/admin.ts';
import { decodeBootFlags, encodeBootFlags } from '../../../src/protocols/ipmi/boot-flags.ts';
import { decodeChassisStatus } from '../../../src/protocols/ipmi/chassis.ts';
import { readFruSerials } from '../../../src/protocols/ipmi/fru.ts';
import { decodeMessage, encodeMessage } from '../../../src/protocols/ipmi/message.ts';
import { decodePacket, encodePacket, PAYLOAD } from '../../../src/protocols/ipmi/packet.ts';
import { CIPHER_SUITES, hmac } from '../../../src/protocols/ipmi/rakp.ts';
import { convert, decodeRecord, healthOf } from '../../../src/protocols/ipmi/sdr.ts';
import { decodeEntry, readLog } from '../../../src/protocols/ipmi/sel.ts';
import { readRepository } from '../../../src/protocols/ipmi/sensors.ts';
import { decodeFrame, encodeFrame } from '../../../src/protocols/ipmi/sol-frame.ts';
import { decodeTftp, negotiate } from '../../../src/protocols/tftp/packet.ts';
import { ipxe, mac, packet, rom, wanting } from '../dhcp.ts';

const hex = (text) => Buffer.from(text.replaceAll(' ', ''), 'hex');
const latin1 = (text) => Buffer.from(text, 'latin1');

const LINK = parseIpv6('fe80::5054:ff:fe00:1');
const SOLICIT = {
  type: 'solicit',
  transaction: 7,
  relays: [],
  options: [
    [OPTION6.clientId, duidOfMac(mac(1))],
    [OPTION6.vendorClass, HTTP_CLIENT_CLASS],
    [OPTION6.architecture, Buffer.of(0, 16)],
    associationOption({ id: 1, leases: [{ address: parseIpv6('2001:db8::5'), seconds: 60 }] }),
  ],
};
const RELAY = { hops: 0, link: LINK, peer: LINK, options: [[OPTION6.clientMac, hex('0001 525400000001')]] };

const QUERY = { id: 1, opcode: 0, flags: 0, rcode: 'NOERROR', questions: [{ name: 'a.example', type: 1, class: 1 }] };
const TSIG_KEY = { name: 'key', hash: 'sha256', secret: Buffer.alloc(32, 1) };
const withoutOffsets = (message) => JSON.stringify(message, (key, value) => (key === 'offset' ? undefined : value));

const FINDME = `<xcatrequest><command>findme</command><nodetype>switch</nodetype><arch>x86_64</arch>
<serial>CN01&amp;2</serial><mtm>S4048</mtm></xcatrequest>`;

const KEYS = { suite: CIPHER_SUITES[0], integrity: Buffer.alloc(32, 1), encryption: Buffer.alloc(16, 2) };
const MESSAGE = encodeMessage({ netFn: 1, code: 1, sequence: 3, data: hex('00 21 10 40') });
const PACKET = { type: PAYLOAD.ipmi, sessionId: 9, sequence: 2, payload: MESSAGE };
/** PACKET under KEYS. It is written out because each encoding has a random IV. */
const SEALED = hex(
  '0600ff0706c009000000020000002000c276fb5804e66a160b6bc787e6b9fe0b77acee662823fe5d4c1c1475a5540fedffff02077d9bc4b25d0f40fae805d12062994b40',
);
const FULL_SENSOR = Buffer.concat([
  hex('0100 51 01 2f 20 00 09 0301 7f68 01 01 000000000000 00 01 00 00 01 00 00 00 00 00'),
  Buffer.alloc(17),
  latin1('\xc4Temp'),
]);
const SHARED_SENSOR = Buffer.concat([hex('0200 51 03 0f 20 00 0a 0301 0c 6f 13 00 00 00'), latin1('\x83\x29\xdc\xa6')]);
const EVENT = hex('0100 02 00000060 2000 04 01 09 01 59 50 46');

/** A BMC's answers, one after another, each behind its length. */
const script = (...answers) => Buffer.concat(answers.flatMap((answer) => [Buffer.of(answer.length), answer]));
/** Past its end the script starts again, so a reader that follows a circle of records would never end. */
function scripted(bytes) {
  let at = 0;
  return async () => {
    if (at >= bytes.length) at = 0;
    const answer = bytes.subarray(at + 1, at + 1 + (bytes[at] ?? 0));
    at += 1 + answer.length;
    return answer;
  };
}

export const WIRE = {
  DHCPv4: {
    samples: [
      packet('discover', 1, { options: rom(7) }),
      packet('request', 1, {
        options: [...ipxe(0x13, 1, 1), ...wanting('192.0.2.10'), [OPTION.machineId, Buffer.alloc(17)]],
      }),
      packet('inform', 2, { bootFile: '\x0c\x02n1\xff', options: [[OPTION.overload, Buffer.of(3)]] }),
      packet('ack', 2, { bootFile: 'undionly.kpxe', options: [[OPTION.domainSearch, Buffer.alloc(300, 'a')]] }),
    ].map(encodeDhcp),
    read: decodeDhcp,
    check(read) {
      for (const derive of [traitsOf, bootClientOf, machineIdOf]) derive(read);
      const again = decodeDhcp(encodeDhcp(read));
      // A packet of the greatest length has no room for the end mark that encoding adds.
      if (again) same(again, { ...read, bootFile: read.bootFile.slice(0, LONGEST_BOOT_FILE) });
      else ok(encodeDhcp(read).length > 1500);
    },
  },
  DHCPv6: {
    samples: [SOLICIT, { ...SOLICIT, type: 'request', relays: [RELAY, RELAY] }].map(encodeDhcp6),
    read: decodeDhcp6,
    check(read) {
      for (const derive of [bootClientOf6, machineIdOf6]) derive(read);
      macOf6(read, LINK);
      associationIn(read.options);
      same(decodeDhcp6(encodeDhcp6(read)), read);
    },
  },
  TFTP: {
    samples: ['\0\x01ipxe.efi\0octet\0blksize\x001468\0tsize\x000\0windowsize\x008\0timeout\x002\0', '\0\x04\0\x01'],
    read: decodeTftp,
    check(read) {
      if (read.kind !== 'read') return;
      const { blockSize, windowSize, timeoutMs } = negotiate(read, 1000);
      ok(blockSize >= 8 && blockSize <= 1468 && windowSize >= 1 && windowSize <= 32 && timeoutMs <= 10_000);
    },
  },
  DNS: {
    samples: [
      encodeDns({ ...QUERY, questions: [{ name: '5.2.0.192.in-addr.arpa', type: TYPE.PTR, class: 1 }] }),
      encodeDns({ ...QUERY, answers: [addressRecord('a.b', 1, 1)], authorities: [soaRecord('b', 1, 'ns.b')] }),
      hex('0001 8400 0001 0001 0000 0000 0161 0162 00 0001 0001 0163 c00c 0001 0001 00000001 0004 c0000201'),
    ],
    read: decodeDns,
    check(read) {
      for (const { name } of read.questions) parseReverseName(name);
      same(withoutOffsets(decodeDns(encodeDns(read))), withoutOffsets(read));
    },
  },
  'DNS signature': {
    samples: [sign(QUERY, TSIG_KEY, 0).bytes],
    read(bytes) {
      const answer = decodeDns(bytes);
      return answer && (signatureFault(bytes, answer, TSIG_KEY, Buffer.alloc(32)) ?? 'sound');
    },
    check: (fault) => ok(fault !== 'sound'),
  },
  findme: {
    samples: [FINDME, gzipSync(FINDME)],
    read: parseFindme,
    throws: true,
    check: ({ serial, model }) => ok(!/\p{Cc}/u.test(`${serial}${model}`)),
  },
  LLDP: {
    samples: [
      hex('0180c200000e 525400000001 88cc 0207 04525400000001 0405 0573777031 0a02 7331 fe07 0080c203006400 0000'),
    ],
    read: tlvsOf,
    check: (tlvs) => [linkFrom(tlvs), announcedVlans(tlvs)],
  },
  'IPMI packet': {
    samples: [encodePacket(PACKET), encodePacket({ ...PACKET, legacy: true })],
    read: decodePacket,
    check: (read) => read.payload.length < 2 || same(decodePacket(encodePacket(read)), read),
  },
  'IPMI packet in a session': {
    samples: [SEALED],
    mend: (bytes) =>
      Buffer.concat([bytes.subarray(0, -16), hmac(KEYS.suite, KEYS.integrity, bytes.subarray(4, -16))], bytes.length),
    read: (bytes) => decodePacket(bytes, KEYS),
    check: (read) => same(decodePacket(encodePacket(read, KEYS), KEYS), read),
  },
  'IPMI message': {
    samples: [MESSAGE],
    mend(bytes) {
      const sum = (part) => -part.reduce((total, byte) => total + byte, 0);
      return Object.assign(bytes, { 2: sum(bytes.subarray(0, 2)), [bytes.length - 1]: sum(bytes.subarray(3, -1)) });
    },
    read: decodeMessage,
    check(read) {
      same(decodeMessage(encodeMessage(read)), read);
      decodeChassisStatus(read.data);
      const flags = decodeBootFlags(read.data);
      if (flags.device) same(decodeBootFlags(encodeBootFlags(flags)), flags);
    },
  },
  'IPMI serial frame': {
    samples: [encodeFrame({ sequence: 1, acknowledges: 2, accepted: 3, data: latin1('login: ') })],
    read: decodeFrame,
    check: (read) => same(decodeFrame(encodeFrame(read)), read),
  },
  'IPMI sensor records': {
    samples: [
      script(hex('0100'), Buffer.concat([hex('0200'), FULL_SENSOR]), Buffer.concat([hex('ffff'), SHARED_SENSOR])),
    ],
    read: (bytes) => readRepository(scripted(bytes)),
    throws: true,
    check(records) {
      const sensors = records.flatMap(decodeRecord);
      decodeEntry(EVENT, sensors);
      for (const sensor of sensors) {
        healthOf(sensor, 0x7fff);
        ok(Number.isFinite((sensor.scale && convert(200, sensor.scale)) ?? 0));
      }
    },
  },
  'IPMI sensor record and event': {
    samples: [FULL_SENSOR, SHARED_SENSOR].map((record) => Buffer.concat([EVENT, record])),
    read: (bytes) => decodeEntry(Buffer.concat([bytes], EVENT.length), decodeRecord(bytes.subarray(EVENT.length))),
  },
  'IPMI event log': {
    samples: [script(hex('51 0200'), Buffer.concat([hex('0200'), EVENT]), hex(`ffff 0200 c1 ${'61'.repeat(13)}`))],
    read: (bytes) => readLog(scripted(bytes), 10),
    throws: true,
    check: (entries) => entries.map((entry) => decodeEntry(entry, decodeRecord(FULL_SENSOR))),
  },
  'IPMI FRU': {
    samples: [script(...['08 0100000100 0000fe', '02 0102', '10 0102 00 000000 c141 c142 c3534e31 c100'].map(hex))],
    read: (bytes) => readFruSerials(scripted(bytes)),
  },
  'IPMI LAN settings': {
    samples: [
      script(
        ...['0104', '11 525400000001', '11 c0000205', '11 ffffff00', '11 01', '11 c0000201'].map(hex),
        ...[`11 0080 20010db8${'00'.repeat(11)}05 4000`, `11 fe80${'00'.repeat(13)}01`].map(hex),
      ),
    ],
    read: (bytes) => ipmiAdmin(scripted(bytes)).network(),
    check: ({ mac }) => ok(mac === null || mac.length === 17),
  },
};
