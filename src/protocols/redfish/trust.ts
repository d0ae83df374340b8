/** Deciding whether the other end of a TLS connection is the BMC. */
import { X509Certificate } from 'node:crypto';
import { readdir, readFile, stat } from 'node:fs/promises';
import type https from 'node:https';
import { join } from 'node:path';
import type { TLSSocket } from 'node:tls';
import { codeOf, invalid, messageOf, upstream } from '../../model/problem.ts';
import { MiB } from '../../model/size.ts';
import { decodeText } from '../../platform/files.ts';
import { CheckingAgent } from '../checking-agent.ts';

/** This host's CAs, none at all, those in a file or folder, or the one certificate with a SHA-256 fingerprint. */
export type Trust = boolean | { readonly ca: string } | { readonly fingerprint: string };

/** In Node's form, from any that browsers and `openssl x509 -fingerprint` print. */
export function parseFingerprint(text: string): string | undefined {
  const hex = text.replace(/^\s*sha-?256( fingerprint)?\s*[=:]/i, '').replace(/[\s:]/g, '');
  return /^[0-9a-f]{64}$/i.test(hex) ? hex.toUpperCase().replace(/..(?!$)/g, '$&:') : undefined;
}

const PEM = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

async function certificatesIn(file: string): Promise<string[]> {
  const info = await stat(file);
  if (!info.isFile() || info.size > 4 * MiB) return [];
  const bytes = await readFile(file);
  // Windows exports DER, which starts with a SEQUENCE of a two-byte length.
  const isDer = bytes[0] === 0x30 && bytes[1] === 0x82;
  const blocks = isDer
    ? [bytes]
    : (decodeText(bytes).match(PEM) ?? []).map((pem) => pem.replace(/\s*[\r\n]\s*/g, '\n'));
  return blocks.map((block) => new X509Certificate(block).toString());
}

async function readAuthorities(path: string): Promise<string[]> {
  let found: string[];
  try {
    const inFolder = async (name: string): Promise<string[]> => certificatesIn(join(path, name)).catch(() => []);
    found = (await stat(path)).isDirectory()
      ? (await Promise.all((await readdir(path)).map(inFolder))).flat()
      : await certificatesIn(path);
  } catch (error) {
    throw invalid(`Cannot read the CA certificates in ${path} (${codeOf(error) ?? messageOf(error)}).`);
  }
  if (found.length === 0) throw invalid(`${path} holds no CA certificate. It takes PEM or DER, up to 4 MiB.`);
  return found;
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
