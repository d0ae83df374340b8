/** How to get at a web server: through which proxy, and as whom. */
import * as z from 'zod';
import { inCidr, parseCidr, parseIp } from './ip.ts';
import { httpUrl } from './parse.ts';
import { hostOf, portOf, unbracketed } from './url.ts';

export interface Login {
  /** The only server that may be told it. */
  readonly origin: string;
  readonly user: string;
  readonly password: string;
}

/** An OpenStack service that takes our token. */
export interface TokenService {
  readonly name: string;
  /** The only server that may be shown it. */
  readonly origin: string;
  /** `refused` is a token that it has just turned down. */
  credentials(refused?: string): Promise<{ readonly token: string | undefined; readonly tls: object | undefined }>;
}

export interface Access {
  readonly httpProxy?: string | undefined;
  readonly httpsProxy?: string | undefined;
  /** Hosts to reach directly, as in the variable `no_proxy`. */
  readonly noProxy?: string | undefined;
  readonly login?: Login | undefined;
  readonly service?: TokenService | undefined;
}

/** A proxy's URL. As in Ironic it may lack its scheme. */
export const proxyUrl: z.ZodType<string, string> = z
  .string()
  .transform((text) => (text.includes('://') ? text.trim() : `http://${text.trim()}`))
  .pipe(httpUrl);

/** Undoes percent-encoding, and leaves text alone that has a bare percent sign. */
export function unescaped(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

export const loginIn = ({ origin, username, password }: URL): Login | undefined =>
  username || password ? { origin, user: unescaped(username), password: unescaped(password) } : undefined;

export const withoutLogin = (url: URL): URL => Object.assign(new URL(url), { username: '', password: '' });

export const basicAuthorization = ({ user, password }: Omit<Login, 'origin'>): string =>
  `Basic ${Buffer.from(`${user}:${password}`).toString('base64')}`;

/** The same server, which may have sent us on from plain HTTP to HTTPS. */
export const isFor = ({ origin }: Login, url: URL): boolean =>
  url.origin === origin || (url.port === '' && origin === `http://${url.hostname}`);

function bypasses(entry: string, url: URL): boolean {
  const host = hostOf(url);
  const [cidr, address] = [parseCidr(entry), parseIp(host)];
  if (cidr) return address !== undefined && inCidr(cidr, address);
  const [, name = entry, onlyPort] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
  if (onlyPort && onlyPort !== String(portOf(url))) return false;
  const domain = unbracketed(name).replace(/^\*?\./, '');
  return name === '*' || host === domain || (address === undefined && host.endsWith(`.${domain}`));
}

export function proxyFor(url: URL, { httpProxy, httpsProxy, noProxy = '' }: Access): string | undefined {
  const entries = noProxy.toLowerCase().split(/[\s,]+/);
  if (entries.some((entry) => entry && bypasses(entry, url))) return undefined;
  return url.protocol === 'https:' ? httpsProxy : httpProxy;
}
