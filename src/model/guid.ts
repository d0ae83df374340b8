/**
 * A key under which a machine's firmware UUID matches however it is reported.
 *
 * The BMC (Get System GUID), the PXE ROM (DHCP option 97) and SMBIOS all carry the same 16 bytes, but vendors
 * disagree on their order: RFC 4122's, SMBIOS's with three little-endian fields, or IPMI's, wholly reversed.
 * The key is the least of those readings.
 *
 * There is no key for a placeholder, which many machines share: matching on one could wipe the wrong machine.
 */
export function guidKey(bytes: Uint8Array): string | undefined {
  if (bytes.length !== 16 || isPlaceholder(bytes)) return undefined;
  const reversed = (data: Uint8Array): Buffer => Buffer.from(data).reverse();

  const readings = new Map<string, Buffer>();
  const add = (data: Buffer): unknown => readings.set(data.toString('hex'), data);
  add(Buffer.from(bytes));
  // Iterating a Map also visits what is added meanwhile, so this ends with every combination of the two.
  for (const data of readings.values()) {
    add(reversed(data));
    add(swapGuidFields(data));
  }
  return [...readings.keys()].sort()[0];
}

/** All zeros, all ones, and counting patterns such as 03000200-0400-0500-0006-000700080009 or 12345678-1234-... */
function isPlaceholder(bytes: Uint8Array): boolean {
  const hex = Buffer.from(bytes).toString('hex');
  return (
    new Set(bytes).size < 6 || bytes.every((byte) => byte <= 0x10) || /12345678|78563412|00112233|33221100/.test(hex)
  );
}

/** Between RFC 4122's order and that of SMBIOS and GPT, whose first three fields are little-endian. */
export const swapGuidFields = (bytes: Buffer): Buffer =>
  Buffer.from([3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15].map((at) => bytes.readUInt8(at)));
