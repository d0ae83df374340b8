/** What a DHCP client says of itself when it wants to boot. */
import type { Architecture } from '../../model/architecture.ts';
import type { DhcpPacket } from './packet.ts';
import { OPTION } from './packet.ts';
import type { Dhcp6Packet } from './packet6.ts';
import { OPTION6, optionIn } from './packet6.ts';

export interface BootClient {
  /** Firmware fetches by TFTP if it is a PXE client, and by HTTP if it is an HTTP one. */
  readonly kind: 'PXEClient' | 'HTTPClient' | 'iPXE';
  readonly isBios: boolean;
  /** `undefined` for one that we have nothing for. */
  readonly architecture: Architecture | undefined;
}

const BIOS = 0;
/** RFC 4578 gives x86-64 the number 9, but nearly all firmware sends 7. From 15 on they are those of HTTP boot. */
const BY_NUMBER: Readonly<Record<number, Architecture>> = {
  [BIOS]: 'x86_64',
  7: 'x86_64',
  9: 'x86_64',
  11: 'arm64',
  16: 'x86_64',
  19: 'arm64',
};

function readClass(
  vendorClass: Buffer | undefined,
  number: Buffer | undefined,
): { name: BootClient['kind'] | undefined; type: number | undefined } {
  const [, name, inName = BIOS] =
    /^(PXEClient|HTTPClient)(?::Arch:(\d+))?/.exec(vendorClass?.toString('latin1') ?? '') ?? [];
  const type = number && number.length >= 2 ? number.readUInt16BE() : name ? Number(inName) : undefined;
  return { name: name as BootClient['kind'] | undefined, type };
}

const clientLike = (kind: BootClient['kind'], type = BIOS): BootClient => ({
  kind,
  isBios: type === BIOS,
  architecture: BY_NUMBER[type],
});

function clientOf(
  isIpxe: boolean,
  vendorClass: Buffer | undefined,
  number: Buffer | undefined,
): BootClient | undefined {
  const { name, type } = readClass(vendorClass, number);
  // Telling iPXE apart is what ends the chain: given a loader, it would load itself for ever.
  const kind = isIpxe ? 'iPXE' : name;
  return kind && clientLike(kind, type);
}

/** The number of option 93, which some firmware gives only in its vendor class. */
export const firmwareTypeOf = ({ options }: DhcpPacket): number | undefined =>
  readClass(options.get(OPTION.vendorClass), options.get(OPTION.architecture)).type;

/** Takes a client that does not call itself one, such as Etherboot, for a PXE ROM. */
export const romOf = (packet: DhcpPacket): BootClient => clientLike('PXEClient', firmwareTypeOf(packet));

/** iPXE lists its features inside option 175. */
const FEATURE_HTTP = 0x13;

function ipxeHas(packet: DhcpPacket, feature: number): boolean {
  const features = packet.options.get(OPTION.ipxe) ?? Buffer.alloc(0);
  for (let at = 0; at < features.length; at += 2 + (features[at + 1] ?? 0)) if (features[at] === feature) return true;
  return false;
}

/** `undefined` for a client that only wants an address. */
export function bootClientOf(packet: DhcpPacket): BootClient | undefined {
  const { options } = packet;
  // Some NICs carry an iPXE built without HTTP, and those need ours like any other ROM.
  const isIpxe = Boolean(options.get(OPTION.userClass)?.includes('iPXE')) && ipxeHas(packet, FEATURE_HTTP);
  return clientOf(isIpxe, options.get(OPTION.vendorClass), options.get(OPTION.architecture));
}

/** The vendor class follows an enterprise number and a length. */
export const bootClientOf6 = ({ options }: Dhcp6Packet): BootClient | undefined =>
  clientOf(
    Boolean(optionIn(options, OPTION6.userClass)?.includes('iPXE')),
    optionIn(options, OPTION6.vendorClass)?.subarray(6),
    optionIn(options, OPTION6.architecture),
  );

/** The firmware UUID that a PXE client sends, after a type byte of 0. Not all send it. */
export function machineIdOf(packet: DhcpPacket): Buffer | undefined {
  const value = packet.options.get(OPTION.machineId);
  return value?.length === 17 && value[0] === 0 ? value.subarray(1) : undefined;
}

/** For option 175: do not wait for ProxyDHCP offers, which saves iPXE two seconds. */
export const IPXE_NO_PROXY: Buffer = Buffer.of(176, 1, 1);

/** For option 43: take the boot file from this offer, and look for no boot server. */
export const PXE_NO_DISCOVERY: Buffer = Buffer.of(6, 1, 8, OPTION.end);

/** For DHCPv6's vendor class, under the enterprise number that UEFI uses. HTTP boot ignores an answer without it. */
export const HTTP_CLIENT_CLASS: Buffer = Buffer.from('\0\0\x01\x57\0\x0aHTTPClient', 'latin1');
