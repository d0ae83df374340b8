/** SSH public keys, as OpenSSH and PuTTY save them. No message quotes the file: it may be a private key. */
import { invalid } from '../model/problem.ts';

const PRIVATE = /PRIVATE KEY|^PuTTY-User-Key-File/m;
const RFC_4716 = /^-{4} BEGIN SSH2 PUBLIC KEY -{4}\n((?:(?!-{4} BEGIN).){0,65536}?)\n-{4} END SSH2 PUBLIC KEY -{4}$/gms;
/** Options, as in `authorized_keys`, may come first. */
const OPENSSH = /(?:^|\s)((?:sk-)?(?:ssh|ecdsa)-[\w@.-]+)[ \t]+([A-Za-z0-9+/]+=*)(?=\s|$)/;
/** A key that was cut off between two of its fields would otherwise look whole. */
const FIELDS: Readonly<Record<string, number>> = { 'ssh-rsa': 3, 'ssh-dss': 5, 'ssh-ed25519': 2 };

/** A key is a list of fields, each after its length, of which the first names its type. `undefined` if it is not whole. */
function typeOf(base64: string): string | undefined {
  const blob = Buffer.from(base64, 'base64');
  const fields: Buffer[] = [];
  let at = 0;
  while (at + 4 <= blob.length) {
    const end = at + 4 + blob.readUInt32BE(at);
    fields.push(blob.subarray(at + 4, end));
    at = end;
  }
  const type = String(fields[0]);
  return at === blob.length && fields.length >= (FIELDS[type] ?? 3) ? type : undefined;
}

function asOpenSsh(block: string): string {
  const lines = block.replaceAll('\\\n', '').split('\n');
  const base64 = lines.filter((line) => !line.includes(':')).join('');
  const comment = lines.map((line) => /^Comment: *"?(.*?)"?$/is.exec(line)?.[1]).find(Boolean) ?? '';
  return `${typeOf(base64) ?? 'ssh-unknown'} ${base64} ${comment}`;
}

/** The keys in a file, each as a line of `authorized_keys`. */
export function parseSshKeys(text: string, file: string): string[] {
  if (PRIVATE.test(text)) throw invalid(`${file} is a private key. Give the public one, whose name ends in .pub.`);
  const trimmed = text.split('\n').map((line) => line.trim());
  // Padded, so that the lines after it keep their numbers.
  const converted = trimmed
    .join('\n')
    .replace(RFC_4716, (whole, block: string) => asOpenSsh(block).trim() + whole.replace(/[^\n]/g, ''));
  const keys = converted.split('\n').flatMap((spaced, index) => {
    const line = spaced.replace(/\p{Zs}/gu, ' ');
    if (line === '' || line.startsWith('#')) return [];
    const [, type, base64 = ''] = OPENSSH.exec(line) ?? [];
    if (type && typeOf(base64) === type) return [line];
    throw invalid(
      type
        ? `The key on line ${index + 1} of ${file} is cut short or damaged. It must be whole, on one line.`
        : `Line ${index + 1} of ${file} is not an SSH public key. One starts with its type, such as ssh-ed25519.`,
    );
  });
  if (keys.length === 0) throw invalid(`${file} holds no SSH public key.`);
  return keys;
}
