const SIGNATURES: Record<string, string> = {
  qcow2: 'QFI\xfb',
  gzip: '\x1f\x8b\x08',
  xz: '\xfd7zXZ\x00',
  zstd: '\x28\xb5\x2f\xfd',
  bzip2: 'BZh',
  zip: 'PK\x03\x04',
  vmdk: 'KDMV',
  vhd: 'conectix',
  vhdx: 'vhdxfile',
};

/** The container or compression that an image's first bytes announce. Anything else is a raw disk. */
export function detectImageFormat(head: Buffer): string {
  const start = head.toString('latin1', 0, 16);
  return Object.entries(SIGNATURES).find(([, signature]) => start.startsWith(signature))?.[0] ?? 'raw';
}
