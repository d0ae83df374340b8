import { setMaxListeners } from 'node:events';
import { Conductor } from '../conductor/conductor.ts';
import type { Step } from '../conductor/step.ts';
import { FAMILIES } from '../drivers/families.ts';
import { enabledTypes } from '../drivers/hardware-types.ts';
import { interfacesOf } from '../drivers/implementations.ts';
import type { Closable, Kit } from '../drivers/interfaces.ts';
import type { Subnet } from '../model/address.ts';
import type { Activity } from '../model/states.ts';
import { every } from '../platform/clock.ts';
import type { DataFolder } from '../platform/data-folder.ts';
import { makePrivateFolder } from '../platform/files.ts';
import type { Log } from '../platform/log.ts';
import type { Settings } from '../platform/settings.ts';
import { announce, periodicJobs } from '../provisioning/periodic/jobs.ts';
import type { Services } from '../provisioning/services.ts';
import { PROVISIONING_STEPS } from '../provisioning/steps.ts';
import { openStore } from '../store/open.ts';
import { openVault } from './secrets-key.ts';

/** Registers how to undo something that was started. They are undone in reverse order. */
export type OnClose = (close: () => Promise<unknown>) => void;

export interface Site {
  readonly settings: Settings;
  readonly folder: DataFolder;
  readonly log: Log;
}

const TIMEOUT_SETTINGS = {
  deploy: 'deploy_callback_timeout',
  clean: 'clean_callback_timeout',
  inspect: 'inspect_wait_timeout',
  rescue: 'rescue_callback_timeout',
  service: 'service_callback_timeout',
} as const satisfies Record<Activity, keyof Settings['conductor']>;

function startPeriodicJobs(services: Services, onClose: OnClose): void {
  const stopping = new AbortController();
  setMaxListeners(0, stopping.signal);
  const tickers = periodicJobs(services)
    .filter(({ seconds }) => seconds > 0)
    .map(({ name, seconds, round }) =>
      every(
        seconds * 1000,
        () => round(stopping.signal),
        (err) => services.log.error({ err, job: name }, 'A periodic job failed'),
      ),
    );
  onClose(() => {
    stopping.abort();
    return Promise.all(tickers.map((ticker) => ticker.stop()));
  });
}

/** Starts everything but the listeners. */
export async function startServices(
  { settings, folder, log }: Site,
  subnets: readonly Subnet[],
  onClose: OnClose,
): Promise<Services> {
  const hardwareTypes = enabledTypes(settings);
  for (const path of [folder.root, folder.images]) await makePrivateFolder(path);
  const store = await openStore(settings.database.connection ?? folder.database);
  onClose(() => store.close());
  const vault = await openVault(store, settings.database.secrets_key_file ?? folder.secretsKey);
  const instances = new Map<unknown, Closable>();
  const shared: Kit['shared'] = (kind) => {
    if (!instances.has(kind)) instances.set(kind, new kind(services));
    return instances.get(kind) as InstanceType<typeof kind>;
  };
  onClose(() => Promise.all([...instances.values()].map((each) => each.close())));

  // Steps are handed the services, which include the conductor. It runs none before its first timer fires.
  const steps = [...FAMILIES.flatMap(({ steps = [] }) => steps), ...PROVISIONING_STEPS].map(
    (step): Step => ({ ...step, run: (context) => step.run(context, services) }),
  );
  const conductor = await Conductor.start({
    store,
    log,
    hostname: settings.DEFAULT.host,
    leaseMs: settings.conductor.lease_seconds * 1000,
    steps,
    timeoutMs: (activity = 'deploy') => 1000 * settings.conductor[TIMEOUT_SETTINGS[activity]],
  });
  const services: Services = {
    settings,
    folder,
    store,
    vault,
    shared,
    owns: () => true,
    interfacesOf,
    log,
    conductor,
    hardwareTypes,
    subnets,
  };
  onClose(() => conductor.stop());

  await announce(services);
  startPeriodicJobs(services, onClose);
  return services;
}
