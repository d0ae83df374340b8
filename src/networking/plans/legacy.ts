/** `networking remove-legacy`: removes the SMF services that `manta-net.sh` put on servers. */
import type { Backend } from '../../model/networks/backend.ts';
import { findingOf } from '../../model/networks/backend.ts';
import { change } from '../../model/plan.ts';
import { mapBounded } from '../../platform/parallel.ts';
import type { Findings } from '../findings.ts';
import { serversNamed } from './naming.ts';

export async function planLegacy(
  backend: Backend,
  names: readonly string[],
  width: number,
  found: Findings,
): Promise<void> {
  const looks = await mapBounded(serversNamed(backend.fleet, names, found), width, (server) =>
    backend.legacyOn(server).then(
      (left) => ({ server, left, failure: undefined }),
      (error: unknown) => ({ server, left: [], failure: findingOf(server.name, error) }),
    ),
  );
  for (const { server, left, failure } of looks) {
    if (failure) found.problems.push(failure);
    if (left.length === 0) continue;
    if (server.bootCaveat) found.warn(server.name, 'boot-time networking', server.bootCaveat);
    const what = { action: 'delete', kind: 'legacy installation', summary: left.join(', '), before: left } as const;
    found.operations.push({ verb: 'remove legacy', server, change: change({ subject: server.name, ...what }) });
  }
}
