import { Cluster } from '../conductor/cluster.ts';
import { Conductor } from '../conductor/conductor.ts';
import type { Step } from '../conductor/step.ts';
import { discoveryJobs } from '../discovery/jobs.ts';
import { FAMILIES } from '../drivers/families.ts';
import { enabledTypes } from '../drivers/hardware-types.ts';
import { interfacesOf } from '../drivers/implementations.ts';
import type { Closable, Kit } from '../drivers/interfaces.ts';
import { HARDWARE_STEPS } from '../hardware/steps.ts';
import { isSetUp } from '../integrations/openstack/login.ts';
import type { Subnet } from '../model/address.ts';
import type { Json, JsonObject } from '../model/json.ts';
import type { Activity } from '../model/states.ts';
import { reservationsOn } from '../networking/reservations.ts';
import { every } from '../platform/clock.ts';
import type { DataFolder } from '../platform/data-folder.ts';
import { makePrivateFolder } from '../platform/files.ts';
import type { Log } from '../platform/log.ts';
import { reportOnce } from '../platform/log.ts';
import type { Settings } from '../platform/settings.ts';
import { periodicJobs } from '../provisioning/periodic/jobs.ts';
import { awaitTurn } from '../provisioning/queue.ts';
import type { ServerStep, Services } from '../provisioning/services.ts';
import { PROVISIONING_STEPS } from '../provisioning/steps.ts';
import { overdueBoots } from '../site/explain/overdue-boots.ts';
import { openStore } from '../store/open.ts';
import { followKeyRotation, openVault } from './secrets-key.ts';

/** Registers how to undo something that was started. They are undone in reverse order. */
export type OnClose = (close: () => Promise<unknown>) => void;

export interface Site {
  readonly settings: Settings;
  readonly folder: DataFolder;
  readonly log: Log;
}

export const ALL_STEPS: readonly ServerStep<JsonObject, Json>[] = [
  ...FAMILIES.flatMap(({ steps = [] }) => steps),
  ...PROVISIONING_STEPS,
  ...HARDWARE_STEPS,
  awaitTurn,
];

const TIMEOUT_SETTINGS = {
  deploy: 'deploy_callback_timeout',
  clean: 'clean_callback_timeout',
  inspect: 'inspect_wait_timeout',
  rescue: 'rescue_callback_timeout',
  service: 'service_callback_timeout',
} as const satisfies Record<Activity, keyof Settings['conductor']>;

/** Makes this process a conductor that others reach at `url`. */
export async function startConducting(services: Services, url: string, onClose: OnClose): Promise<void> {
  const { settings, store, cluster, conductor, log } = services;
  const group = store.signals ? settings.conductor.conductor_group : null;
  await cluster.join({ hostname: settings.DEFAULT.host, group, drivers: [...services.hardwareTypes.keys()], url });
  await conductor.executor.rescue();

  const rounds = new Map<string, AbortController>();
  const tickers = [...periodicJobs(services), ...discoveryJobs(services), overdueBoots(services)]
    .filter(({ seconds }) => seconds > 0)
    .map(({ name, seconds, round }) => {
      const work = async (): Promise<void> => {
        const began = performance.now();
        const { lease, paused } = cluster;
        if (!lease || paused !== undefined) return;
        const cancel = new AbortController();
        rounds.set(name, cancel);
        await lease.during(cancel, round);
        const ms = Math.round(performance.now() - began);
        if (seconds > 1) log.debug({ job: name, ms }, 'Finished a round');
      };
      return every(seconds * 1000, work, reportOnce(log, `The periodic job "${name}" failed`));
    });
  onClose(() => {
    for (const cancel of rounds.values()) cancel.abort();
    return Promise.all([conductor.stop(), ...tickers.map((ticker) => ticker.stop())]);
  });
}

/** Starts what every process has, whatever its roles. */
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
  onClose(followKeyRotation({ store, vault, settings, folder, log }).stop);
  const cluster = await Cluster.open({ store, log, leaseMs: settings.conductor.lease_seconds * 1000 });
  onClose(() => cluster.close());
  const instances = new Map<unknown, Closable>();
  const shared: Kit['shared'] = (kind) => {
    if (!instances.has(kind)) instances.set(kind, new kind(services));
    return instances.get(kind) as InstanceType<typeof kind>;
  };
  onClose(() => Promise.all([...instances.values()].map((each) => each.close())));

  // Steps are handed the services, which include the conductor. It runs none before it has joined the cluster.
  const steps = ALL_STEPS.map((step): Step => ({ ...step, run: (context) => step.run(context, services) }));
  const conductor = new Conductor({
    store,
    log,
    cluster,
    steps,
    timeoutMs: (activity = 'deploy') => 1000 * settings.conductor[TIMEOUT_SETTINGS[activity]],
  });
  const services: Services = {
    settings,
    folder,
    store,
    vault,
    shared,
    owns: (node) => !node.paused_at && cluster.owns(node),
    cluster,
    interfacesOf: (node) => interfacesOf(node, isSetUp(settings.neutron)),
    log,
    conductor,
    hardwareTypes,
    subnets,
    reservations: reservationsOn(store, subnets),
  };
  onClose(() => conductor.executor.stop());
  return services;
}
