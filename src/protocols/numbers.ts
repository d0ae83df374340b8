/** Numbers in network byte order. */

function packed(size: number, values: readonly number[]): Buffer {
  const bytes = Buffer.allocUnsafe(size * values.length);
  for (const [index, value] of values.entries()) bytes.writeUIntBE(value, size * index, size);
  return bytes;
}

/** Of 16 bits each. */
export const shorts = (...values: number[]): Buffer => packed(2, values);

/** Of 32 bits each, such as addresses and times. */
export const words = (...values: number[]): Buffer => packed(4, values);
