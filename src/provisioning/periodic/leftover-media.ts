import { MediaDesk } from '../../drivers/media/desk.ts';
import { holdsInstance } from '../../drivers/media/disc.ts';
import { EJECT } from '../../drivers/media/steps.ts';
import type { Node } from '../../model/node.ts';
import { hasRun } from '../../model/states.ts';
import { nodes } from '../../store/tables.ts';
import type { Services } from '../services.ts';
import type { PeriodicJob } from './rounds.ts';
import { ifUnchanged, visitNodes } from './rounds.ts';

/** How often all nodes are searched, for CDs that this conductor has not heard of. */
const SEARCH_MS = 600_000;

const isIdle = (node: Node): boolean => !node.reservation && !hasRun(node.provision_state);

/** Ejects the CD of work that ended with it still in. Being outside the run, this covers every way for one to end. */
export function leftoverMedia(kit: Services): PeriodicJob {
  const { watched } = kit.shared(MediaDesk);
  let searched = { at: 0, among: '' };
  return {
    name: 'leftover CDs',
    seconds: 0.5,
    async round(signal): Promise<void> {
      // When a conductor comes or goes, nodes change hands with their CDs in.
      const among = kit.cluster.members.map(({ hostname }) => hostname).join();
      if (among !== searched.among || Date.now() - searched.at > SEARCH_MS) {
        const where = { media_inserted_at: { not: null } };
        await visitNodes(kit, { where, width: 1, signal }, async ({ uuid }) => void watched.add(uuid));
        searched = { at: Date.now(), among };
      }
      for (const uuid of watched) {
        const node = await nodes.get(kit.store.read, uuid);
        if (!node || !kit.owns(node)) watched.delete(uuid);
        else if (!isIdle(node)) continue;
        else if (!node.media_inserted_at || holdsInstance({ kit, node })) watched.delete(uuid);
        else
          await ifUnchanged(kit, node, ({ tx }) =>
            kit.conductor.order(tx, node, { workflow: { steps: [EJECT], finish: null } }),
          );
      }
    },
  };
}
