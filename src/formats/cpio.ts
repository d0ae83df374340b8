/** The "newc" archives that Linux unpacks as its ramdisk. It takes several, one after another. */

const REGULAR_FILE = 0o100644;
const aligned = (bytes: Buffer, to: number): Buffer => Buffer.concat([bytes], to * Math.ceil(bytes.length / to));

function member(name: string, mode: number, data: Buffer): Buffer {
  // Inode, mode, owner, group, links, time, size, four device numbers, the name's size, and no checksum.
  const fields = [0, mode, 0, 0, 1, 0, data.length, 0, 0, 0, 0, Buffer.byteLength(name) + 1, 0];
  const header = `070701${fields.map((field) => field.toString(16).padStart(8, '0')).join('')}${name}\0`;
  return Buffer.concat([aligned(Buffer.from(header), 4), aligned(data, 4)]);
}

/** An archive of one file, which lies in the root folder. */
export const cpioWith = (name: string, data: Buffer): Buffer =>
  aligned(Buffer.concat([member(name, REGULAR_FILE, data), member('TRAILER!!!', 0, Buffer.alloc(0))]), 512);
