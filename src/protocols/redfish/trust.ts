/** Deciding whether the other end of a TLS connection is the BMC. */

import type https from 'node:https';
import type { TLSSocket } from 'node:tls';
import { withColons } from '../../model/mac.ts';
import { upstream } from '../../model/problem.ts';
import { readAuthorities } from '../../platform/authorities.ts';
import { CheckingAgent } from '../checking-agent.ts';

/** This host's CAs, none at all, those in a file or folder, or the one certificate with a SHA-256 fingerprint. */
export type Trust = boolean | { readonly ca: string } | { readonly fingerprint: string };

/** In Node's form, from any that browsers and `openssl x509 -fingerprint` print. */
export function parseFingerprint(text: string): string | undefined {
  const hex = text.replace(/^\s*sha-?256( fingerprint)?\s*[=:]/i, '').replace(/[\s:]/g, '');
  return /^[0-9a-f]{64}$/i.test(hex) ? withColons(hex.toUpperCase()) : undefined;
}

/** Why a certificate is not to be trusted, as the end of a sentence about the BMC. */
function objection(socket: TLSSocket, trust: Trust): string | undefined {
  const shown = socket.getPeerX509Certificate()?.fingerprint256;
  if (typeof trust === 'object' && 'fingerprint' in trust) {
    if (shown === trust.fingerprint) return undefined;
    return `has a certificate with the fingerprint ${shown}, not the pinned one. If it was replaced on purpose, set redfish_fingerprint to that.`;
  }
  if (trust === false || socket.authorized) return undefined;
  return `has a certificate that cannot be trusted (${socket.authorizationError}). Set redfish_verify_ca to its CA's file or, if ${shown} is its fingerprint, set redfish_fingerprint to that.`;
}

/** An agent whose connections carry no byte of a request to a peer that is not trusted. */
export async function tlsAgent(name: string, trust: Trust, options: https.AgentOptions): Promise<https.Agent> {
  const ca = typeof trust === 'object' && 'ca' in trust ? { ca: await readAuthorities(trust.ca) } : {};
  return new CheckingAgent({ ...options, ...ca }, (socket) => {
    const reason = objection(socket, trust);
    return reason ? upstream(`${name} ${reason}`) : undefined;
  });
}
