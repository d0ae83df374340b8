import type { KeyObject } from 'node:crypto';
import { createPrivateKey, X509Certificate } from 'node:crypto';
import type { ServerOptions } from 'node:https';
import { isIP } from 'node:net';
import { resolve } from 'node:path';
import { createSecureContext } from 'node:tls';
import { invalid, messageOf } from '../model/problem.ts';
import { readTextFile } from '../platform/reading.ts';
import type { Settings } from '../platform/settings.ts';

export interface Tls {
  readonly options: ServerOptions;
  readonly certificate: X509Certificate;
  /** The certificate's file, if it holds its own root: a client then needs nothing else to trust it. */
  readonly trustFile: string | undefined;
}

/** Only the blocks, without the indentation and trailing spaces that pasting adds and OpenSSL refuses. */
const pemBlocks = (text: string, label: string): string[] =>
  (text.match(new RegExp(`-----BEGIN ${label}-----(?:(?!-----BEGIN)[^])*?-----END ${label}-----`, 'g')) ?? []).map(
    (block) => `${block.replace(/(?<!\s)\s*\n\s*/g, '\n')}\n`,
  );

async function readChain(path: string): Promise<X509Certificate[]> {
  return pemBlocks(await readTextFile(path), 'CERTIFICATE').map((block, at) => {
    try {
      return new X509Certificate(block);
    } catch {
      throw invalid(`Certificate ${at + 1} in ${path} is damaged.`);
    }
  });
}

async function readKey(path: string): Promise<KeyObject> {
  const [block] = pemBlocks(await readTextFile(path), '[A-Z ]*PRIVATE KEY');
  if (!block) throw invalid(`${path} holds no private key in PEM form. Check [api] key_file.`);
  if (/ENCRYPTED PRIVATE|Proc-Type:/.test(block)) {
    throw invalid(`The key in ${path} has a passphrase. Write a copy without one with \`openssl pkey\`.`);
  }
  try {
    return createPrivateKey(block);
  } catch {
    throw invalid(`The key in ${path} is damaged.`);
  }
}

/** `undefined` if the API speaks plain HTTP. */
export async function loadTls({ api: { enable_ssl_api, cert_file, key_file } }: Settings): Promise<Tls | undefined> {
  if (!enable_ssl_api) return undefined;
  if (!cert_file || !key_file) throw invalid('[api] enable_ssl_api needs [api] cert_file and [api] key_file.');
  const chain = await readChain(cert_file);
  if (chain.length === 0) throw invalid(`${cert_file} holds no certificate in PEM form. Check [api] cert_file.`);
  const key = await readKey(key_file);
  const certificate = chain.find((each) => each.checkPrivateKey(key));
  if (!certificate) throw invalid(`The key in ${key_file} does not belong to the certificate in ${cert_file}.`);

  const options = {
    cert: [certificate, ...chain.filter((each) => each !== certificate)].join(''),
    key: key.export({ type: 'pkcs8', format: 'pem' }),
    minVersion: 'TLSv1.2',
  } as const;
  try {
    createSecureContext(options);
  } catch (error) {
    throw invalid(`The certificate in ${cert_file} cannot be used: ${messageOf(error)}.`);
  }
  const hasRoot = chain.some((each) => each.subject === each.issuer);
  return { options, certificate, trustFile: hasRoot ? resolve(cert_file) : undefined };
}

/** What clients must call this host for the certificate to hold: `host` if it can be, else the first name it has. */
export function nameIn(certificate: X509Certificate, host: string): string {
  if (isIP(host) ? certificate.checkIP(host) : certificate.checkHost(host)) return host;
  return /(?:^|, )DNS:([\w.-]+)(?:,|$)/.exec(certificate.subjectAltName ?? '')?.[1] ?? host;
}
