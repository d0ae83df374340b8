/** Which keys of a port's `local_link_connection` each microversion has. */
import { VTEP_KEYS } from '../../../model/inputs.ts';
import type { JsonObject } from '../../../model/json.ts';
import { Problem } from '../../../model/problem.ts';
import type { View } from '../../route.ts';
import { requireVersion } from '../../route.ts';

const NETWORK_TYPE_SINCE = 64;
const VTEP_VERSIONS = { first: 90, last: 104 };

const hasKeysUnknownTo = ({ version }: View, link: JsonObject): boolean =>
  (version < VTEP_VERSIONS.first || version > VTEP_VERSIONS.last) && VTEP_KEYS.some((key) => key in link);

/** Half of a link would mislead, so a version without its keys sees none of it. */
export const linkFor = (view: View, link: JsonObject): JsonObject => (hasKeysUnknownTo(view, link) ? {} : link);

/** An older client may change other keys of a link whose `network_type` a newer one set. */
export function assertLinkFits(view: View, link: JsonObject = {}, before: JsonObject = {}): void {
  if (link.network_type && link.network_type !== before.network_type) {
    requireVersion(view, NETWORK_TYPE_SINCE, '"network_type" in local_link_connection');
  }
  if (!hasKeysUnknownTo(view, link)) return;
  throw new Problem(
    'wrong-version',
    `Request not acceptable: only API versions 1.${VTEP_VERSIONS.first} to 1.${VTEP_VERSIONS.last} have OVN VTEP keys in local_link_connection, and this request uses 1.${view.version}.`,
  );
}
