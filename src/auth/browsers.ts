import type { IncomingHttpHeaders } from 'node:http';
import { isIP } from 'node:net';
import { Problem } from '../model/problem.ts';
import { unbracketed } from '../model/url.ts';

/** A browser says where a request comes from. Other clients send neither header. */
export function assertNotCrossSite(
  { origin, host, 'sec-fetch-site': site }: IncomingHttpHeaders,
  publicOrigin?: string,
): void {
  const foreignOrigin = origin !== undefined && origin !== publicOrigin && origin.replace(/^https?:\/\//, '') !== host;
  if (foreignOrigin || site === 'cross-site' || site === 'same-site') {
    throw new Problem('forbidden', "Another site's web page may not call this API.");
  }
}

/**
 * For a server that asks for no credentials. A foreign page can point its own name at this host's address
 * (DNS rebinding) and so become same-origin, but the browser still sends that name.
 */
export function assertOwnName(host: string, ownNames: readonly string[]): void {
  const name = unbracketed(host.replace(/:\d*$/, '')).toLowerCase();
  if (isIP(name) || name === 'localhost' || ownNames.includes(name)) return;
  throw new Problem(
    'forbidden',
    `Without authentication this API does not answer to the name ${name}. Use its address, or set [api] public_endpoint.`,
  );
}
