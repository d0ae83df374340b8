import { createPrivateKey } from 'node:crypto';
import { selfSign } from '../../src/formats/x509.ts';

/** A new self-signed certificate and its key, in PEM. */
export function selfSigned({ forLoopbackAddress = true } = {}) {
  const made = selfSign('Rackwake test', ['localhost', ...(forLoopbackAddress ? ['127.0.0.1'] : [])]);
  return { ...made, privateKey: createPrivateKey(made.key) };
}
