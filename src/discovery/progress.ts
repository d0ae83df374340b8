/** What a switch says of its configuration. */
import type { Mac } from '../model/mac.ts';
import type { Switch } from '../model/switch.ts';
import { historyWith } from '../model/switch.ts';
import { formatDuration } from '../model/time.ts';
import type { Progress } from '../protocols/findme.ts';
import type { Services } from '../provisioning/services.ts';
import { sightings } from '../store/discovery.ts';
import type { Reader } from '../store/engine.ts';
import { switches } from '../store/switches.ts';
import { reviseSwitch } from './definitions.ts';

/** The switch that has a MAC, once it has been matched and unless another device with that MAC waits for approval. */
export async function matchedSwitch(db: Reader, mac: Mac): Promise<Switch | undefined> {
  const device = await sightings.get(db, mac);
  const known = device?.subject && device.status !== 'matched' ? undefined : await switches.find(db, { mac });
  return known?.state === 'defined' ? undefined : known;
}

/** `undefined` if it is no news. A switch is `configured` only once we have logged in to it. */
function afterProgress(known: Switch, progress: Progress): Partial<Switch> | undefined {
  const noting = (message: string, change: Partial<Switch>): Partial<Switch> | undefined => {
    const history = historyWith(known, message);
    return history === known.history && change.state === known.state ? undefined : { ...change, history };
  };
  const busy = { state: 'configuring', last_error: null, secure_at: null, secure_failures: 0 } as const;
  switch (progress.kind) {
    case 'configuring':
      return noting('Began its configuration', busy);
    case 'stage':
      return noting(`Stage: ${progress.text}`, busy);
    case 'configured':
      if (known.state === 'configured' || known.secure_at !== null) return undefined;
      return noting('Finished its script', { ...busy, secure_at: Date.now() });
    case 'failed':
      return noting(`Failed: ${progress.text}`, {
        ...busy,
        state: 'failed',
        last_error: progress.text || 'No cause given',
      });
    default:
      return undefined;
  }
}

async function noteGivingUp({ store, log }: Services, mac: Mac): Promise<void> {
  const { status, reason } = (await sightings.get(store.read, mac)) ?? {};
  if (status !== 'unmatched' && status !== 'held') return;
  await store.write(async (tx) => {
    const device = await sightings.find(tx, { mac, status });
    if (device) await sightings.update(tx, device, { ...device, status: 'gave up' });
  });
  log.warn({ mac, reason }, 'A switch has given up asking who it is. It asks again at its next boot');
}

export async function takeProgress(kit: Services, mac: Mac, progress: Progress): Promise<void> {
  if (progress.kind === 'undiscovered') return noteGivingUp(kit, mac);
  const known = await matchedSwitch(kit.store.read, mac);
  if (!known || !afterProgress(known, progress)) return;
  await reviseSwitch(kit, known, (now) => afterProgress(now, progress));
  if (progress.kind === 'failed') kit.log.warn({ switch: known.name, cause: progress.text }, 'A switch failed');
}

/** A switch that lost its power or its network in the middle cannot say so. Whatever it says later still counts. */
export async function noticeSilence(kit: Services, now = Date.now()): Promise<void> {
  const patienceMs = 1000 * kit.settings.switches.silence_seconds;
  const isSilent = ({ state, secure_at, updated_at, created_at }: Switch): boolean =>
    (state === 'discovered' || state === 'configuring') &&
    secure_at === null &&
    now - Date.parse(updated_at ?? created_at) > patienceMs;
  const text = `Its script has reported nothing for ${formatDuration(patienceMs)}. Restart the switch, or run its ZTP again.`;
  for (const seen of (await switches.list(kit.store.read)).filter(isSilent)) {
    const failed = await reviseSwitch(kit, seen, (latest) =>
      isSilent(latest) ? afterProgress(latest, { kind: 'failed', text }) : undefined,
    );
    if (failed) kit.log.warn({ switch: seen.name, cause: text }, 'A switch failed');
  }
}
