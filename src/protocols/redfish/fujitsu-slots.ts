/** Fujitsu's iRMC takes a new volume's drives by their slots, in a group for each span, and not by links. */
import type { JsonObject } from '../../model/json.ts';
import type { Doc } from './doc.ts';

/** `[ 0 : 1 : 252 : 3 ]` is slot 3 of enclosure 252. A drive that is in no enclosure has one number fewer. */
function slotOf(drive: Doc): string | undefined {
  const [place] = drive.parts('Location');
  const info = place?.text('Info')?.replaceAll(' ', '') ?? '';
  const inEnclosure = /Enclosure_Id *: *Slot_Id/.test(place?.text('InfoFormat') ?? '');
  const found = (inEnclosure ? /^\[\d+:\d+:(\d+):(\d+)\]$/ : /^\[\d+:\d+:(\d+)\]$/).exec(info);
  return found?.slice(1).map(Number).join('-');
}

/** `undefined` unless each drive states its slot in Fujitsu's way. */
export function slotGroups(level: string, drives: readonly Doc[]): JsonObject[] | undefined {
  const slots = drives.flatMap((drive) => slotOf(drive) ?? []);
  if (slots.length === 0 || new Set(slots).size < drives.length) return undefined;
  const size = level === '1+0' ? 2 : Math.ceil(slots.length / (level.endsWith('+0') ? 2 : 1));
  return slots.flatMap((_, at) => (at % size === 0 ? [{ Group: slots.slice(at, at + size) }] : []));
}
