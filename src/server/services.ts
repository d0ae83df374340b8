import { Conductor } from '../conductor/conductor.ts';
import { interfacesOf } from '../drivers/hardware-types.ts';
import type { Kit } from '../drivers/interfaces.ts';
import { IpmiPool } from '../drivers/ipmi/pool.ts';
import { DRIVER_STEPS } from '../drivers/steps.ts';
import type { Subnet } from '../model/address.ts';
import type { Step } from '../model/step.ts';
import { every } from '../platform/clock.ts';
import type { DataFolder } from '../platform/data-folder.ts';
import { makePrivateFolder } from '../platform/files.ts';
import type { Log } from '../platform/log.ts';
import type { Settings } from '../platform/settings.ts';
import type { Services } from '../provisioning/services.ts';
import { PROVISIONING_STEPS } from '../provisioning/steps.ts';
import { pruneJournal } from '../store/journal.ts';
import { openStore } from '../store/open.ts';
import { openVault } from './secrets-key.ts';

/** Registers how to undo something that was started. They are undone in reverse order. */
export type OnClose = (close: () => Promise<unknown>) => void;

export interface Site {
  readonly settings: Settings;
  readonly folder: DataFolder;
  readonly log: Log;
}

const PRUNE_MS = 30_000;

/** Starts everything but the listeners. */
export async function startServices(
  { settings, folder, log }: Site,
  subnets: readonly Subnet[],
  onClose: OnClose,
): Promise<Services> {
  for (const path of [folder.root, folder.images]) await makePrivateFolder(path);
  const store = await openStore(settings.database.connection ?? folder.database);
  onClose(() => store.close());
  const vault = await openVault(store, settings.database.secrets_key_file ?? folder.secretsKey);
  const ipmi = new IpmiPool();
  onClose(() => ipmi.close());

  const kit: Kit = { settings, folder, store, vault, ipmi, interfacesOf };
  const { lease_seconds, clean_callback_timeout, deploy_callback_timeout, node_history_max_entries } =
    settings.conductor;
  const conductor = await Conductor.start({
    store,
    log,
    hostname: settings.DEFAULT.host,
    leaseMs: lease_seconds * 1000,
    steps: [...DRIVER_STEPS, ...PROVISIONING_STEPS].map(
      (step): Step => ({ ...step, run: (context) => step.run(context, kit) }),
    ),
    timeoutMs: (activity) => 1000 * (activity === 'clean' ? clean_callback_timeout : deploy_callback_timeout),
  });
  onClose(() => conductor.stop());

  let pruned = 0;
  const prune = async (): Promise<void> => {
    pruned = await pruneJournal(store, node_history_max_entries, pruned);
  };
  onClose(every(PRUNE_MS, prune, (err) => log.error({ err }, 'Could not trim the journal')).stop);
  return { ...kit, log, conductor, subnets };
}
