/** What an operator adds to the ramdisk with `--add`. */
import { X509Certificate } from 'node:crypto';
import { appendFile, chmod, cp, mkdir, readFile, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { invalid } from '../../model/problem.ts';
import { ifExists } from '../../platform/files.ts';
import { runProgram } from '../../platform/process.ts';
import { decodeText } from '../../platform/reading.ts';
import { EXTRA_CERTIFICATES } from '../../protocols/agent/ramdisk-layout.ts';
import { unpack } from './debian.ts';

type Addition =
  | { readonly kind: 'tree' | 'package' | 'program'; readonly path: string }
  | { readonly kind: 'certificates'; readonly pem: string };

const PROGRAM_STARTS = ['\x7fELF', '#!'];

/** PEM as any editor saved it, or DER. A private key in the same file is left out: the ramdisk is public. */
function certificatesIn(bytes: Buffer, path: string): string {
  const blocks = [...decodeText(bytes).matchAll(/-----BEGIN CERTIFICATE-----([^-]+)-----END CERTIFICATE-----/g)];
  const certificates = blocks.length > 0 ? blocks.map(([, base64 = '']) => Buffer.from(base64, 'base64')) : [bytes];
  try {
    return certificates.map((der) => new X509Certificate(der).toString()).join('');
  } catch {
    throw invalid(
      `${path} is not a program, a script that starts with #!, a .deb, or a certificate in PEM or DER form. Add any other file as part of a folder, and no secret: the ramdisk is public.`,
    );
  }
}

/** Looks at a path before the build starts, so that a slip costs no download. */
export async function readAddition(path: string): Promise<Addition> {
  const found = await ifExists(stat(path));
  if (!found) throw invalid(`Cannot add ${path}: there is no such file. For a Debian package by name, use --package.`);
  if (found.isDirectory()) return { kind: 'tree', path };
  if (/\.deb$/i.test(path)) return { kind: 'package', path };
  // By content, since CAs come under many names. One taken for a program would go untrusted, and publish any key with it.
  const bytes = await readFile(path);
  if (PROGRAM_STARTS.some((start) => bytes.toString('latin1', 0, start.length) === start))
    return { kind: 'program', path };
  return { kind: 'certificates', pem: certificatesIn(bytes, path) };
}

export async function applyAddition(addition: Addition, root: string): Promise<void> {
  switch (addition.kind) {
    case 'package':
      return unpack([addition.path], root);
    case 'tree':
      // tar, because the tree's bin and lib must go through the root's links rather than replace them.
      await runProgram('bash', [
        '-c',
        'set -o pipefail; tar -c -C "$0" . | tar -x --no-same-owner --keep-directory-symlink -C "$1"',
        addition.path,
        root,
      ]);
      return;
    case 'program': {
      const target = join(root, 'usr/local/bin', basename(addition.path));
      await cp(addition.path, target, { dereference: true });
      return chmod(target, 0o755);
    }
    case 'certificates':
      await mkdir(dirname(join(root, EXTRA_CERTIFICATES)), { recursive: true });
      return appendFile(join(root, EXTRA_CERTIFICATES), addition.pem);
  }
}
