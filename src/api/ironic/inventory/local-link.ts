/** A port's `local_link_connection`: what is at the other end of its cable. */
import * as z from 'zod';
import type { JsonObject } from '../../../model/json.ts';
import { parseMac } from '../../../model/mac.ts';
import { textAs } from '../../../model/parse.ts';
import { Problem } from '../../../model/problem.ts';
import type { View } from '../../route.ts';
import { requireVersion } from '../../route.ts';

const NETWORK_TYPE_SINCE = 64;
const VTEP_KEYS = ['vtep-logical-switch', 'vtep-physical-switch'];
const VTEP_VERSIONS = { first: 90, last: 104 };

const switchId = textAs(
  (text) => parseMac(text) ?? (/^[0-9a-f]{16}$/i.test(text) ? text.toLowerCase() : undefined),
  'a MAC address or an OpenFlow datapath id of 16 hexadecimal digits',
);

/** With `port_id`, each of these says whose port it is: a switch's, a smart NIC's or an OVN gateway's. */
const FAR_ENDS = [['switch_id'], ['hostname'], VTEP_KEYS];

export const localLink: z.ZodType = z
  .strictObject({
    switch_id: switchId,
    port_id: z.string(),
    switch_info: z.string(),
    hostname: z.string(),
    network_type: z.enum(['managed', 'unmanaged']),
    'vtep-logical-switch': z.string(),
    'vtep-physical-switch': z.string(),
  })
  .partial()
  .refine(
    (link) =>
      Object.keys(link).length === 0 ||
      link.network_type === 'unmanaged' ||
      ('port_id' in link && FAR_ENDS.some((keys) => keys.every((key) => key in link))),
    'needs port_id, with switch_id or hostname',
  );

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
