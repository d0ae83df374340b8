import { once } from 'node:events';
import { createServer } from 'node:http';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { onTestFinished } from 'vitest';
import { bearer } from './logins.ts';

/** A stand-in for an identity provider: discovery, a key set and signed tokens. */
export async function standInProvider() {
  const keys = [];
  const server = createServer((request, response) => {
    const documents = {
      '/realm/.well-known/openid-configuration': { issuer, jwks_uri: `${issuer}/keys` },
      '/realm/keys': { keys },
    };
    response.writeHead(provider.down ? 500 : 200).end(JSON.stringify(documents[request.url]));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  const issuer = `http://127.0.0.1:${server.address().port}/realm`;
  const claims = (more) => ({ iss: issuer, aud: 'rackwake', sub: 'ana', exp: Date.now() / 1000 + 600, ...more });
  const provider = {
    down: false,
    claims,
    settings: { 'oidc.issuer': issuer, 'oidc.audience': 'rackwake' },
    /** Returns a function that signs with the new key. */
    async addKey(kid, { published = true } = {}) {
      const { publicKey, privateKey } = await generateKeyPair('ES256');
      if (published) keys.push({ ...(await exportJWK(publicKey)), kid });
      return async (more = {}, header = {}) =>
        bearer(await new SignJWT(claims(more)).setProtectedHeader({ alg: 'ES256', kid, ...header }).sign(privateKey));
    },
  };
  return provider;
}
