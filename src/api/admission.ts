import { hostname } from 'node:os';
import { UNRESTRICTED } from '../auth/access.ts';
import { assertNotCrossSite, assertOwnName } from '../auth/browsers.ts';
import type { Gate } from '../auth/gate.ts';
import type { Services } from '../provisioning/services.ts';
import type { AppOptions } from './app.ts';

/** Who may call the operators' routes. Without a gate, anyone may do anything. */
export function admitOperators({ settings, store }: Services, gate: Gate | undefined): AppOptions['admit'] {
  const published = settings.api.public_endpoint ? new URL(settings.api.public_endpoint) : undefined;
  const ownNames = [hostname(), settings.api.host_ip, published?.hostname ?? ''].map((name) => name.toLowerCase());
  return async ({ headers, socket }) => {
    assertNotCrossSite(headers, published?.origin);
    if (gate) return gate(store.read, headers, socket.remoteAddress ?? '');
    assertOwnName(headers.host ?? 'localhost', ownNames);
    return UNRESTRICTED;
  };
}
