import { X509Certificate } from 'node:crypto';
import { readdir, readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { codeOf, invalid, messageOf } from '../model/problem.ts';
import { MiB } from '../model/size.ts';
import { decodeText } from './reading.ts';

const PEM = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

async function certificatesIn(file: string): Promise<string[]> {
  const info = await stat(file);
  if (!info.isFile() || info.size > 4 * MiB) return [];
  const bytes = await readFile(file);
  // Windows exports DER, which starts with a SEQUENCE of a two-byte length.
  const isDer = bytes[0] === 0x30 && bytes[1] === 0x82;
  const blocks = isDer
    ? [bytes]
    : (decodeText(bytes).match(PEM) ?? []).map((pem) => pem.replace(/(?<!\s)\s*[\r\n]\s*/g, '\n'));
  return blocks.map((block) => new X509Certificate(block).toString());
}

/** The CA certificates in a file or a folder, in PEM. */
export async function readAuthorities(path: string): Promise<string[]> {
  let found: string[];
  try {
    const inFolder = async (name: string): Promise<string[]> => certificatesIn(join(path, name)).catch(() => []);
    found = (await stat(path)).isDirectory()
      ? (await Promise.all((await readdir(path)).map(inFolder))).flat()
      : await certificatesIn(path);
  } catch (error) {
    throw invalid(`Cannot read the CA certificates in ${path} (${codeOf(error) ?? messageOf(error)}).`);
  }
  if (found.length === 0) throw invalid(`${path} holds no CA certificate. It takes PEM or DER, up to 4 MiB.`);
  return found;
}
