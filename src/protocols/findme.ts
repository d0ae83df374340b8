/** xCAT's `findme`: a device describes itself in XML, and is told in one word whether it is known. */
import { once } from 'node:events';
import { connect } from 'node:net';
import { gunzipSync } from 'node:zlib';
import { printable } from '../model/json.ts';
import { invalid } from '../model/problem.ts';
import { realSerial } from '../model/serial.ts';
import type { Claims } from '../model/sighting.ts';

/** As xcatd has it. */
export const MAX_FINDME_BYTES = 3000;
const MAX_UNPACKED_BYTES = 32_768;
const CONNECT_MS = 2000;

/** `restart` means matched: xCAT's script then restarts its interface. `processed` means not matched. */
export type Word = 'processing' | 'restart' | 'processed';

/** Its MACs and its signature are left out: the sender chooses both, so they prove nothing. */
interface Findme extends Claims {
  readonly kind: 'switch' | 'server';
}

const ENTITIES: Readonly<Record<string, string>> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" };

function unpack(bytes: Buffer): string {
  if (bytes.length > MAX_FINDME_BYTES) throw invalid(`A findme request may have at most ${MAX_FINDME_BYTES} bytes.`);
  if (bytes[0] !== 0x1f || bytes[1] !== 0x8b) return String(bytes);
  try {
    return String(gunzipSync(bytes, { maxOutputLength: MAX_UNPACKED_BYTES }));
  } catch {
    throw invalid(`The findme request is damaged, or unpacks to more than ${MAX_UNPACKED_BYTES} bytes.`);
  }
}

/** xCAT's scripts write flat elements and escape nothing, so an XML parser would refuse what xCAT's users send. */
export function parseFindme(bytes: Buffer): Findme {
  const xml = unpack(bytes);
  const element = (name: string, max: number): string | null => {
    const text = new RegExp(`<${name}>([^<]*)</${name}>`).exec(xml)?.[1] ?? '';
    const plain = text.replace(/&(amp|lt|gt|quot|apos);/g, (_, entity: string) => ENTITIES[entity] ?? '');
    // xCAT's script gives a line for the system, one for the board and one for the chassis.
    return printable(plain.trim().split('\n')[0] ?? '', max - 1).trim() || null;
  };
  if (!xml.includes('<xcatrequest>') || !xml.includes('</xcatrequest>') || element('command', 16) !== 'findme')
    throw invalid('That is not a findme request.');
  const type = element('nodetype', 32);
  if (type === 'pdu') throw invalid('PDUs are not discovered.');
  return {
    kind: type === 'switch' ? 'switch' : 'server',
    serial: realSerial(element('serial', 128)) ?? null,
    model: element('mtm', 128),
    architecture: element('arch', 32),
  };
}

/** One connection for each word. A device that does not hear it asks again, so a failure is let go. */
export async function tell(host: string, port: number, word: Word): Promise<void> {
  const socket = connect({ host, port, signal: AbortSignal.timeout(CONNECT_MS) });
  // Until the device has closed its end, the next word could overtake this one.
  await once(socket.end(word).resume(), 'close').catch(() => {});
}

export type Progress =
  | { readonly kind: 'configuring' | 'configured' | 'undiscovered' }
  | { readonly kind: 'stage' | 'failed'; readonly text: string };

/** A line such as `installstatus configuring`. `stage NAME`, `failed WHY` and `undiscovered` are our own script's. */
export function parseProgress(line: string): Progress | undefined {
  const [, kind, text = ''] = /^installstatus (\w+)\s*(.*)$/.exec(printable(line, 400).trim()) ?? [];
  if (kind === 'stage' || kind === 'failed') return { kind, text };
  return kind === 'configuring' || kind === 'configured' || kind === 'undiscovered' ? { kind } : undefined;
}
