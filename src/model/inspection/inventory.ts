/** Reads an inventory in ironic-python-agent's shape. What is odd or missing is passed over, never fatal. */
import type { Disk } from '../disk.ts';
import { UNKNOWN_DISK } from '../disk.ts';
import type { Facts } from '../facts.ts';
import type { Json, JsonObject } from '../json.ts';
import { own } from '../json.ts';
import { objectOf, objectsIn } from '../loose-json.ts';
import type { Mac } from '../mac.ts';
import { parseMac } from '../mac.ts';
import { linkFrom } from './lldp.ts';
import { isNowhere } from './networks.ts';

/** An inventory, with whatever else came with it. */
export type Report = Facts['inventory'];

export interface Nic {
  readonly name: string;
  readonly mac: Mac;
  /** It had an IP address. */
  readonly active: boolean;
  /** The machine booted from it. */
  readonly booted: boolean;
  readonly link: JsonObject | undefined;
  readonly reported: JsonObject;
}

export const wordOf = (value: Json | undefined): string | undefined =>
  (typeof value === 'string' && value.trim()) || undefined;

/** A positive whole number. Old agents send some as text. */
export function amountOf(value: Json | undefined): number | undefined {
  const amount = typeof value === 'string' ? Number(value) : value;
  return typeof amount === 'number' && Number.isSafeInteger(amount) && amount > 0 ? amount : undefined;
}

/** Those with an Ethernet address. A bond or a VLAN repeats the address of its NIC. */
export function nicsOf({ inventory, plugin_data }: Report): Nic[] {
  const bootif = wordOf(objectOf(inventory.boot).pxe_interface) ?? wordOf(plugin_data.boot_interface) ?? '';
  // pxelinux puts the hardware type in front.
  const bootMac = parseMac(bootif) ?? parseMac(bootif.replace(/^01-/, ''));
  return objectsIn(inventory.interfaces).flatMap((reported) => {
    const mac = parseMac(wordOf(reported.mac_address) ?? '');
    const name = wordOf(reported.name) ?? mac ?? '';
    if (!mac || mac === '00:00:00:00:00:00' || name === 'lo') return [];
    const active = [reported.ipv4_address, reported.ipv6_address].map(wordOf).some((ip) => ip && !isNowhere(ip));
    const link = linkFrom(own(objectOf(plugin_data.lldp_raw), name) ?? reported.lldp);
    return [{ name, mac, active, booted: mac === bootMac, link, reported }];
  });
}

const wordsIn = (...values: (Json | undefined)[]): string[] =>
  values.flatMap((value) => (Array.isArray(value) ? value : [value])).flatMap((value) => wordOf(value) ?? []);

export function disksOf(inventory: JsonObject): (Disk & { readonly reported: JsonObject })[] {
  return objectsIn(inventory.disks).flatMap((reported) => {
    const [name, size] = [wordOf(reported.name), amountOf(reported.size)];
    if (!name || !size) return [];
    const words = Object.fromEntries(Object.keys(UNKNOWN_DISK).map((key) => [key, wordOf(reported[key]) ?? null]));
    // The stock agent can hold a list in either, of what lsblk says and what udev does.
    const [serial = null, ...other_serials] = wordsIn(reported.serial, reported.other_serials);
    const [wwn = null, ...other_wwns] = wordsIn(reported.wwn, reported.other_wwns);
    const identity = { serial, other_serials, wwn, other_wwns };
    return [{ ...UNKNOWN_DISK, ...words, ...identity, name, size, rotational: reported.rotational === true, reported }];
  });
}

export const bmcAddressesOf = (inventory: JsonObject): string[] =>
  [inventory.bmc_address, inventory.bmc_v6address].flatMap((address) => wordOf(address) ?? []);
