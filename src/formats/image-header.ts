const SIGNATURES: Record<string, string> = {
  qcow2: 'QFI\xfb',
  gzip: '\x1f\x8b\x08',
  xz: '\xfd7zXZ\x00',
  zstd: '\x28\xb5\x2f\xfd',
  bzip2: 'BZh',
  zip: 'PK\x03\x04',
  lz4: '\x04\x22\x4d\x18',
  '7z': '7z\xbc\xaf\x27\x1c',
  squashfs: 'hsqs',
  vmdk: 'KDMV',
  vhd: 'conectix',
  vhdx: 'vhdxfile',
  qed: 'QED\x00',
};

const LATER_SIGNATURES: Record<string, readonly [offset: number, signature: string]> = {
  vdi: [64, '\x7f\x10\xda\xbe'],
  tar: [257, 'ustar'],
  // A skippable frame, which pzstd puts first.
  zstd: [1, '\x2a\x4d\x18'],
};

/** A disk's first sector always holds zeros or other control bytes. A login page, an error or a list of checksums has none. */
const isText = (sector: Buffer): boolean =>
  sector.length > 0 && sector.every((byte) => (byte >= 0x20 && byte < 0xf8) || [0x09, 0x0a, 0x0d].includes(byte));

/** The container or compression that an image's first bytes announce, or `text`. Anything else is a raw disk. */
export function detectImageFormat(head: Buffer): string {
  const sector = head.subarray(0, 512);
  const start = sector.toString('latin1');
  const [format] =
    Object.entries(SIGNATURES).find(([, signature]) => start.startsWith(signature)) ??
    Object.entries(LATER_SIGNATURES).find(([, [offset, signature]]) => start.startsWith(signature, offset)) ??
    [];
  return format ?? (isText(sector) ? 'text' : 'raw');
}

/** The size of the disk for which a GPT was made, from where it says that its backup is. */
export function sizeInGpt(head: Buffer): number | null {
  const sector = [512, 4096].find((at) => head.length >= at + 40 && head.toString('latin1', at, at + 8) === 'EFI PART');
  return sector ? (Number(head.readBigUInt64LE(sector + 32)) + 1) * sector : null;
}
