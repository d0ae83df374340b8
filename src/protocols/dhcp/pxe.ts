import type { DhcpPacket } from './packet.ts';
import { OPTION } from './packet.ts';

/** What is asking to boot. */
export type BootClient = 'ipxe' | 'bios' | 'uefi-x64' | 'unsupported';

/** RFC 4578 gives x86-64 the number 9, but nearly all firmware sends 7. */
const BY_ARCHITECTURE: Record<number, BootClient> = { 0: 'bios', 7: 'uefi-x64', 9: 'uefi-x64' };

/** iPXE lists its features inside option 175. */
const FEATURE_HTTP = 0x13;

function ipxeHas(packet: DhcpPacket, feature: number): boolean {
  const features = packet.options.get(OPTION.ipxe) ?? Buffer.alloc(0);
  for (let at = 0; at < features.length; at += 2 + (features[at + 1] ?? 0)) if (features[at] === feature) return true;
  return false;
}

/** `undefined` for a client that only wants an address. */
export function bootClientOf(packet: DhcpPacket): BootClient | undefined {
  // Telling iPXE apart is what ends the chain: given a loader, it would load itself for ever.
  // Some NICs carry an iPXE built without HTTP, and those need ours like any other ROM.
  if (packet.options.get(OPTION.userClass)?.includes('iPXE') && ipxeHas(packet, FEATURE_HTTP)) return 'ipxe';
  if (!packet.options.get(OPTION.vendorClass)?.toString('latin1').startsWith('PXEClient')) return undefined;
  const architecture = packet.options.get(OPTION.architecture);
  return BY_ARCHITECTURE[architecture && architecture.length >= 2 ? architecture.readUInt16BE() : 0] ?? 'unsupported';
}

/** The firmware UUID that a PXE client sends, after a type byte of 0. Not all send it. */
export function machineIdOf(packet: DhcpPacket): Buffer | undefined {
  const value = packet.options.get(OPTION.machineId);
  return value?.length === 17 && value[0] === 0 ? value.subarray(1) : undefined;
}

/** For option 175: do not wait for ProxyDHCP offers, which saves iPXE two seconds. */
export const IPXE_NO_PROXY: Buffer = Buffer.of(176, 1, 1);
