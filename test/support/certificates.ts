import { generateKeyPairSync, sign } from 'node:crypto';

function der(tag, ...parts) {
  const body = Buffer.concat(parts.map((part) => Buffer.from(part)));
  const size = body.length;
  const length = size < 128 ? [size] : size < 256 ? [0x81, size] : [0x82, size >> 8, size & 255];
  return Buffer.concat([Buffer.from([tag, ...length]), body]);
}

const sequence = (...parts) => der(0x30, ...parts);
const oid = (hex) => der(6, Buffer.from(hex, 'hex'));
const ECDSA_WITH_SHA256 = sequence(oid('2a8648ce3d040302'));

/** A new self-signed certificate and its key, in PEM. Node can read X.509 but not write it. */
export function selfSigned({ forLoopbackAddress = true } = {}) {
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const name = sequence(der(0x31, sequence(oid('550403'), der(12, 'Rackwake test'))));
  const altNames = sequence(der(0x82, 'localhost'), forLoopbackAddress ? der(0x87, [127, 0, 0, 1]) : []);
  const signed = sequence(
    der(0xa0, der(2, [2])),
    der(2, [1]),
    ECDSA_WITH_SHA256,
    name,
    sequence(der(0x17, '200101000000Z'), der(0x18, '99991231235959Z')),
    name,
    publicKey.export({ type: 'spki', format: 'der' }),
    der(0xa3, sequence(sequence(oid('551d11'), der(4, altNames)))),
  );
  const certificate = sequence(signed, ECDSA_WITH_SHA256, der(3, [0], sign('sha256', signed, privateKey)));
  const lines = certificate.toString('base64').match(/.{1,64}/g);
  return {
    cert: ['-----BEGIN CERTIFICATE-----', ...lines, '-----END CERTIFICATE-----', ''].join('\n'),
    key: privateKey.export({ type: 'pkcs8', format: 'pem' }),
    privateKey,
  };
}
