import { own } from '../../model/json.ts';
import { MAX_VERSION, MIN_VERSION } from '../microversions.ts';
import type { Route, View } from '../route.ts';
import { publicRoute } from '../route.ts';
import { linksTo } from './resource.ts';

const versionDocument = ({ base }: View): object => ({
  id: 'v1',
  links: [{ href: `${base}/v1/`, rel: 'self' }],
  status: 'CURRENT',
  min_version: `1.${MIN_VERSION}`,
  version: `1.${MAX_VERSION}`,
});

/** Agents call these without a version, so their routes have none. */
const LISTED_SINCE: Readonly<Record<string, number>> = { continue_inspection: 84, continue: Number.POSITIVE_INFINITY };

/** `/` and `/v1`, from which clients and agents learn the versions and resources of the given routes. */
export function rootRoutes(routes: readonly Route[]): Route[] {
  const resourcesAt = (view: View): [string, object][] =>
    routes.flatMap(({ path, since = 0 }) => {
      const name = /^\/v1\/(\w+)/.exec(path)?.[1];
      return name && view.version >= (own(LISTED_SINCE, name) ?? since) ? [[name, linksTo(view, `${name}/`)]] : [];
    });

  return [
    publicRoute({
      method: 'GET',
      path: '/',
      summary: 'List the API versions',
      handle: async (view) => ({
        body: {
          name: 'OpenStack Ironic API',
          description: "Rackwake, which provisions bare metal machines through Ironic's API.",
          default_version: versionDocument(view),
          versions: [versionDocument(view)],
        },
      }),
    }),
    publicRoute({
      method: 'GET',
      path: '/v1',
      summary: 'List the resources of version 1',
      handle: async (view) => ({
        body: {
          id: 'v1',
          links: [
            { href: `${view.base}/v1/`, rel: 'self' },
            { href: `${view.base}/api/openapi.json`, rel: 'describedby', type: 'application/json' },
          ],
          media_types: { base: 'application/json', type: 'application/vnd.openstack.ironic.v1+json' },
          version: versionDocument(view),
          ...Object.fromEntries(resourcesAt(view)),
        },
      }),
    }),
  ];
}
