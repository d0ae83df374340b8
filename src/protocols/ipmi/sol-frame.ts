/** The payload of a Serial-over-LAN packet (IPMI 2.0, table 15-2). */

export interface Frame {
  /** 1 to 15, or 0 in a frame that only acknowledges. */
  readonly sequence: number;
  /** The sequence number that this acknowledges, or 0. */
  readonly acknowledges: number;
  /** How many of that frame's characters were taken. */
  readonly accepted: number;
  readonly flags: number;
  readonly data: Buffer;
}

export const FRAME_HEADER_BYTES = 4;
export const FROM_BMC = { refused: 0x40, unavailable: 0x20, deactivating: 0x10 } as const;
export const TO_BMC = { break: 0x10 } as const;

/** Completion codes of Activate Payload. */
export const ACTIVATION = { alreadyActive: 0x80, disabled: 0x81, limitReached: 0x82 } as const;

export const nextSequence = (sequence: number): number => (sequence % 15) + 1;

export function encodeFrame({ sequence = 0, acknowledges = 0, accepted = 0, flags = 0, data }: Partial<Frame>): Buffer {
  return Buffer.concat([Buffer.of(sequence, acknowledges, accepted, flags), data ?? Buffer.alloc(0)]);
}

export function decodeFrame(payload: Buffer): Frame | undefined {
  const [sequence = 0, acknowledges = 0, accepted = 0, flags] = payload;
  if (flags === undefined) return undefined;
  const data = payload.subarray(FRAME_HEADER_BYTES);
  return { sequence: sequence & 0x0f, acknowledges: acknowledges & 0x0f, accepted, flags, data };
}
