/** Node reads certificates but cannot write one. This is the little of X.509 (RFC 5280) that a self-signed one needs. */
import { generateKeyPairSync, randomBytes, sign } from 'node:crypto';
import { addressIn } from '../model/inspection/networks.ts';
import { ipToBytes } from '../model/ip.ts';

export interface KeyedCertificate {
  /** Both in PEM. */
  readonly cert: string;
  readonly key: string;
}

const TAG = { integer: 2, bits: 3, octets: 4, oid: 6, utf8: 12, utcTime: 23, time: 24, sequence: 48, set: 49 };
const CONTEXT = { version: 0xa0, extensions: 0xa3, dnsName: 0x82, ipAddress: 0x87 };

function der(tag: number, ...parts: readonly Buffer[]): Buffer {
  const body = Buffer.concat(parts);
  const size = body.length;
  const length = size < 0x80 ? [size] : size < 0x100 ? [0x81, size] : [0x82, size >> 8, size & 0xff];
  return Buffer.concat([Buffer.of(tag, ...length), body]);
}

const sequence = (...parts: readonly Buffer[]): Buffer => der(TAG.sequence, ...parts);
const oid = (hex: string): Buffer => der(TAG.oid, Buffer.from(hex, 'hex'));

const ECDSA_WITH_SHA256 = sequence(oid('2a8648ce3d040302'));
const COMMON_NAME = oid('550403');
const SUBJECT_ALT_NAME = oid('551d11');

function time(moment: Date): Buffer {
  const digits = `${moment.toISOString().replace(/\D/g, '').slice(0, 14)}Z`;
  return moment.getUTCFullYear() < 2050
    ? der(TAG.utcTime, Buffer.from(digits.slice(2)))
    : der(TAG.time, Buffer.from(digits));
}

function altName(host: string): Buffer {
  const address = addressIn(host);
  return address === undefined ? der(CONTEXT.dnsName, Buffer.from(host)) : der(CONTEXT.ipAddress, ipToBytes(address));
}

/** The second is how RFC 5280 says "no end". */
const ALWAYS: readonly [Date, Date] = [new Date('1970-01-02T00:00:00Z'), new Date('9999-12-31T23:59:59Z')];

/** A new key, and a certificate for `hosts` that it signs itself. By default no clock finds it out of date. */
export function selfSign(subject: string, hosts: readonly string[], validity = ALWAYS): KeyedCertificate {
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const name = sequence(der(TAG.set, sequence(COMMON_NAME, der(TAG.utf8, Buffer.from(subject)))));
  const signed = sequence(
    der(CONTEXT.version, der(TAG.integer, Buffer.of(2))),
    der(TAG.integer, Buffer.of(1), randomBytes(15)),
    ECDSA_WITH_SHA256,
    name,
    sequence(...validity.map(time)),
    name,
    publicKey.export({ type: 'spki', format: 'der' }),
    der(CONTEXT.extensions, sequence(sequence(SUBJECT_ALT_NAME, der(TAG.octets, sequence(...hosts.map(altName)))))),
  );
  const signature = der(TAG.bits, Buffer.of(0), sign('sha256', signed, privateKey));
  const base64 = sequence(signed, ECDSA_WITH_SHA256, signature).toString('base64');
  return {
    cert: `-----BEGIN CERTIFICATE-----\n${base64.replace(/.{1,64}/g, '$&\n')}-----END CERTIFICATE-----\n`,
    key: String(privateKey.export({ type: 'pkcs8', format: 'pem' })),
  };
}
