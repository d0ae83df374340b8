import type { Json, JsonObject } from '../json.ts';
import { printable } from '../json.ts';
import { macFromBytes } from '../mac.ts';

/** From IEEE 802.1AB. The first byte of an ID says what kind it is. */
const TLV = { chassisId: 1, portId: 2, systemName: 5 };
const CHASSIS_MAC = 4;
const PORT_MAC = 3;
/** An interface's alias, its name, and a locally assigned ID. */
const PORT_NAMES = [1, 5, 7];

const textIn = (bytes: Buffer): string => printable(String(bytes), 255).trim();
const macIn = (id: Buffer, subtype: number): string | undefined =>
  id[0] === subtype && id.length === 7 ? macFromBytes(id.subarray(1)) : undefined;

/** A port's `local_link_connection`, from the `[type, hex]` pairs that the agent heard on it, if they name one. */
export function linkFrom(tlvs: Json | undefined): JsonObject | undefined {
  const bytesOf = (type: number): Buffer => {
    const pair = Array.isArray(tlvs) ? tlvs.find((tlv) => Array.isArray(tlv) && tlv[0] === type) : undefined;
    return Buffer.from(Array.isArray(pair) && typeof pair[1] === 'string' ? pair[1] : '', 'hex');
  };
  const port = bytesOf(TLV.portId);
  const switch_id = macIn(bytesOf(TLV.chassisId), CHASSIS_MAC);
  const port_id = PORT_NAMES.includes(port[0] ?? 0) ? textIn(port.subarray(1)) : macIn(port, PORT_MAC);
  const switch_info = textIn(bytesOf(TLV.systemName));
  return switch_id && port_id ? { switch_id, port_id, ...(switch_info && { switch_info }) } : undefined;
}
