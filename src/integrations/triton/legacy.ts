/** The SMF services that `manta-net.sh` installed. Stopping them does nothing, so the VNIC and routes stay up. */
import { Failure } from '../../model/networks/backend.ts';
import { execute } from './cnapi.ts';
import type { Service } from './service.ts';

const SERVICES = ['smartdc/hack/xdc-routes', 'smartdc/hack/manta-nic'];
const FILES = ['smf/xdc-route.xml', 'smf/manta-nic.xml', 'mnet/bin/xdc-route.sh', 'mnet/bin/manta-nic.sh'].map(
  (path) => `/opt/custom/${path}`,
);

const SEEN = 'That is all.';

const LIST = `for service in ${SERVICES.join(' ')}; do
  if svcs -H "svc:/$service" >/dev/null 2>&1; then echo "$service"; fi
done
for file in ${FILES.join(' ')}; do
  if [ -e "$file" ]; then echo "$file"; fi
done
echo '${SEEN}'`;

// The manifests go first: while one is there, each boot imports its service again.
const REMOVE = `rm -f ${FILES.join(' ')}
rmdir /opt/custom/mnet/bin /opt/custom/mnet 2>/dev/null
for service in ${SERVICES.join(' ')}; do
  svcadm disable -s "svc:/$service:default" 2>/dev/null
  svccfg delete -f "svc:/$service" 2>/dev/null
done`;

async function leftAfter(cnapi: Service, server: string, ...parts: string[]): Promise<string[]> {
  const lines = (await execute(cnapi, server, ['#!/bin/bash', ...parts, LIST, ''].join('\n'))).trim().split('\n');
  if (lines.at(-1) !== SEEN)
    throw new Failure('CNAPI failed', 'The script that looks for the services did not finish.');
  return [...SERVICES, ...FILES].filter((each) => lines.includes(each));
}

export const legacyOn = (cnapi: Service, server: string): Promise<string[]> => leftAfter(cnapi, server);

export async function removeLegacy(cnapi: Service, server: string): Promise<void> {
  const left = await leftAfter(cnapi, server, REMOVE);
  if (left.length > 0) throw new Failure('not removed', `It still has ${left.join(', ')}.`);
}
