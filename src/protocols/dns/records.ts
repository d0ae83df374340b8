import type { Ip } from '../../model/ip.ts';
import { isIpv4 } from '../../model/ip.ts';
import { ipv6ToBytes } from '../../model/ipv6.ts';
import { words } from '../numbers.ts';
import type { DnsRecord } from './message.ts';
import { CLASS, encodeName, TYPE } from './message.ts';

export const addressRecord = (name: string, ttl: number, address: Ip): DnsRecord =>
  isIpv4(address)
    ? { name, ttl, class: CLASS.IN, type: TYPE.A, data: words(address) }
    : { name, ttl, class: CLASS.IN, type: TYPE.AAAA, data: ipv6ToBytes(address) };

export const nameRecord = (name: string, ttl: number, type: 'PTR' | 'NS', target: string): DnsRecord => ({
  name,
  ttl,
  class: CLASS.IN,
  type: TYPE[type],
  data: encodeName(target),
});

/** Serial, refresh, retry and expiry. They are for secondaries, which a zone that is never transferred does not have. */
const TIMERS = [1, 3600, 600, 86_400];

export const soaRecord = (name: string, ttl: number, server: string): DnsRecord => ({
  name,
  ttl,
  class: CLASS.IN,
  type: TYPE.SOA,
  data: Buffer.concat([encodeName(server), encodeName(server), words(...TIMERS, ttl)]),
});
