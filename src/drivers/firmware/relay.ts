/** Serving a checked firmware file to a BMC that can only fetch. Any process can answer: the URL says it all, sealed. */
import { invalid } from '../../model/problem.ts';
import type { Sealed } from '../../model/secrets.ts';
import { cacheOrigin, ImageListeners } from '../images/cache-url.ts';
import type { Call, Kit } from '../interfaces.ts';
import type { FirmwareImage } from './components.ts';
import { nameOf } from './download.ts';

/** Keeps any other sealed value from passing for a ticket. */
const PURPOSE = 'firmware';

export const canRelay = ({ settings: { hardware, deploy }, shared }: Kit): boolean =>
  Boolean(hardware.files_url ?? deploy.image_cache_url ?? deploy.external_callback_url) ||
  shared(ImageListeners).servers.length > 0;

export function assertCanRelay(kit: Kit, what: string): void {
  if (!canRelay(kit))
    throw invalid(
      `${what}, and this server serves no machines. Start it with --interface, or set [hardware] files_url.`,
    );
}

export function relayUrl(call: Call, { url, checksum, proxy }: FirmwareImage): string {
  const { settings, vault } = call.kit;
  const until = Date.now() + 1000 * settings.redfish.operation_timeout;
  const ticket = Buffer.from(vault.seal(JSON.stringify([PURPOSE, until, { url, checksum, proxy }]))).toString(
    'base64url',
  );
  const origin = settings.hardware.files_url ?? cacheOrigin(call);
  return `${origin}/firmware/${ticket}/${encodeURIComponent(nameOf(url))}`;
}

/** `undefined` unless we made the ticket and its time has not run out. */
export function imageOnTicket({ vault }: Kit, ticket: string): FirmwareImage | undefined {
  try {
    const [purpose, until, image] = JSON.parse(vault.open(Buffer.from(ticket, 'base64url').toString() as Sealed));
    return purpose === PURPOSE && Date.now() < until ? image : undefined;
  } catch {
    return undefined;
  }
}
