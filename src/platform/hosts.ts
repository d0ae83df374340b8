/** Hosts and ports as they are written, and which addresses are this host's. */
import { networkInterfaces } from 'node:os';

export const isLoopback = (host: string): boolean => /^(localhost|127(\.\d+){3}|::1|\[::1\])$/i.test(host);

/** `host:port`, with the brackets that an IPv6 address needs. */
export const hostPort = (host: string, port: number): string =>
  host.includes(':') ? `[${host}]:${port}` : `${host}:${port}`;

export const ownAddresses = (): string[] =>
  Object.values(networkInterfaces()).flatMap((addresses = []) => addresses.map(({ address }) => address));

export const isOwnAddress = (text: string): boolean => ownAddresses().includes(text);

/** `HOST`, `HOST:PORT`, `[IPV6]:PORT` or a bare IPv6 address. */
export function splitHostPort(text: string): { host: string; port: string | undefined } {
  const [, bracketed, plain, port] = /^(?:\[(.*)\]|([^:]*))(?::([^:]*))?$/.exec(text) ?? [];
  return { host: bracketed ?? plain ?? text, port };
}
