import { hostname } from 'node:os';
import { UNRESTRICTED } from '../auth/access.ts';
import { assertNotCrossSite, assertOwnName } from '../auth/browsers.ts';
import { authenticate } from '../auth/credentials.ts';
import type { Services } from '../provisioning/services.ts';
import type { AppOptions } from './app.ts';

/** Who may call the operators' routes. */
export function admitOperators({ settings, store }: Services): AppOptions['admit'] {
  const published = settings.api.public_endpoint ? new URL(settings.api.public_endpoint) : undefined;
  const ownNames = [hostname(), settings.api.host_ip, published?.hostname ?? ''].map((name) => name.toLowerCase());
  return async ({ headers }) => {
    assertNotCrossSite(headers, published?.origin);
    if (settings.DEFAULT.auth_strategy === 'noauth') assertOwnName(headers.host ?? 'localhost', ownNames);
    else await authenticate(store.read, headers.authorization);
    return UNRESTRICTED;
  };
}
