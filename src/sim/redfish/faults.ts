/** The ways in which real BMCs depart from the standard. Each may be switched at any time. */
import { createHash } from 'node:crypto';
import type { JsonObject } from '../../model/json.ts';
import { link, Refusal } from './tree.ts';

export interface Faults {
  /** A PATCH or PUT with no `If-Match` gets 428. */
  needsIfMatch?: boolean;
  /**
   * The tag that it issues gets 412.
   * - `weak`: it wants the tag without its `W/`.
   * - `quoted`: it wants the tag without its quotes.
   * - `empty`: it issues an empty tag.
   * - `refused`: it takes no tag at all.
   */
  etag?: 'weak' | 'quoted' | 'empty' | 'refused';
  /** The tag is in `@odata.etag`, and not in a header. */
  etagInBodyOnly?: boolean;

  /** It takes basic authentication only. */
  noSessions?: boolean;

  /** After each power change, `PowerState` gives these first, one for each read: `['PoweringOn', null, 'Reset']`. */
  powerStates?: readonly (string | null)[];
  /** Powering on is accepted, and the machine stays off. */
  powerFallsBack?: boolean;
  /** The OS does not react to `GracefulShutdown`. */
  ignoresShutdown?: boolean;

  /**
   * What a PATCH of the boot override meets.
   * - `reverts-to-once`: unless it names `BootSourceOverrideEnabled`, that becomes `Once`.
   * - `needs-all`: 400 unless it has the target, `Enabled` and the mode.
   * - `refuses-unchanged`: 400 if it repeats the present `Enabled`.
   * - `ignored`: it is accepted and changes nothing.
   */
  bootPatch?: 'reverts-to-once' | 'needs-all' | 'refuses-unchanged' | 'ignored';
  /** Boot changes are refused for this long after the power comes on, as iLO does during POST. */
  postMs?: number;

  /** The first slot for a CD has no `InsertMedia`, and answers 405. A second one follows it. */
  firstSlotRefuses?: boolean;
  /** Slots list `DVD` and never `CD`. */
  dvdOnly?: boolean;
  /**
   * - `refuses-flags`: 400 for `Inserted` or `WriteProtected` in the action.
   * - `needs-protocol`: 400 without `TransferProtocolType`.
   * - `patch-only`: slots have no actions, and their PATCH needs `Inserted`.
   */
  insert?: 'refuses-flags' | 'needs-protocol' | 'patch-only';

  /** A BIOS setting that the registry forbids is accepted, and dropped at the next boot. */
  acceptsAnyBiosSetting?: boolean;
  /** These are accepted, and dropped at the next boot. */
  droppedBiosSettings?: readonly string[];
  /** Every task and job ends in failure with this message, and has no effect. */
  tasksFail?: string;

  /** Collections come in pages of this many. */
  pageSize?: number;
  /** Each collection also lists a member that answers 404. */
  absentMembers?: boolean;
  /** These properties are null wherever they occur. `true` stands for a usual set of optional ones. */
  nulls?: true | readonly string[];
  /** A path with no last slash gets 308 to the one with it. */
  redirects?: boolean;
  /** Every answer comes this late. */
  delayMs?: number;
  /** Every resource is padded with this many bytes. */
  paddingBytes?: number;
}

const OPTIONAL = [
  ...['Status', 'SKU', 'AssetTag', 'HostName', 'Description', 'IndicatorLED', 'SpeedMbps', 'MaxSpeedMHz'],
  ...['LogicalProcessorCount', 'PermanentMACAddress', 'Created', 'PercentComplete', 'ImageName', 'WriteProtected'],
];

function paged(body: JsonObject, skip: number, { absentMembers, pageSize }: Faults): JsonObject {
  if (!Array.isArray(body.Members)) return body;
  const path = String(body['@odata.id']);
  const members = absentMembers ? [...body.Members, link(`${path}/Gone`)] : body.Members;
  const end = skip + (pageSize ?? members.length);
  return {
    ...body,
    Members: members.slice(skip, end),
    'Members@odata.count': members.length,
    ...(end < members.length && { 'Members@odata.nextLink': `${path}?$skip=${end}` }),
  };
}

/** A resource as this BMC sends it. */
export function distort(body: JsonObject, skip: number, faults: Faults): JsonObject {
  const nulls = faults.nulls === true ? OPTIONAL : (faults.nulls ?? []);
  const padding = faults.paddingBytes ? { Padding: 'x'.repeat(faults.paddingBytes) } : {};
  const text = JSON.stringify(paged(body, skip, faults), (key, value) => (nulls.includes(key) ? null : value));
  return { ...JSON.parse(text), ...padding };
}

export function etagOf(body: JsonObject, weak: boolean, { etag }: Faults): string {
  if (etag === 'empty') return '';
  const digest = createHash('sha256').update(JSON.stringify(body)).digest('hex').slice(0, 8);
  return `${etag === 'weak' || (weak && etag !== 'quoted') ? 'W/' : ''}"${digest}"`;
}

export function checkPrecondition(given: string | undefined, issued: string, { needsIfMatch, etag }: Faults): void {
  if (given === undefined) {
    if (needsIfMatch) throw new Refusal(428, 'PreconditionRequired', 'This change needs an If-Match header.');
    return;
  }
  const accepted = {
    sound: [issued, '*'],
    weak: [issued.slice(2), '*'],
    quoted: [issued.slice(1, -1), '*'],
    empty: ['*'],
    refused: [] as string[],
  }[etag ?? 'sound'];
  if (!accepted.includes(given)) throw new Refusal(412, 'PreconditionFailed', 'The ETag does not match.');
}
