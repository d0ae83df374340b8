/** OpenSSH's known_hosts file, as sshd(8) describes it. Certificate authorities are not supported. */
import { createHash, createHmac } from 'node:crypto';

export interface HostKey {
  /** Such as `ssh-ed25519`. */
  readonly type: string;
  readonly base64: string;
}

interface Entry extends HostKey {
  readonly hosts: string;
}

const LINE = /^(?:(@\S+)\s+)?([^#\s]\S*)\s+(\S+)\s+([A-Za-z0-9+/]+=*)(?:\s|$)/;

/** As `ssh-keygen -l` prints it. */
export const fingerprintOf = (key: Buffer): string =>
  `SHA256:${createHash('sha256').update(key).digest('base64').replace(/=+$/, '')}`;

/** Not a regular expression, whose time would multiply with each `*`. */
function isLike(pattern: string, name: string): boolean {
  // After a mismatch the latest star takes one more character.
  let [at, star, taken] = [0, -1, 0];
  for (let next = 0; next < name.length; ) {
    if (pattern[at] === '*') [star, taken] = [at++, next];
    else if (pattern[at] === '?' || pattern[at] === name[next]) [at, next] = [at + 1, next + 1];
    else if (star < 0) return false;
    else [at, next] = [star + 1, ++taken];
  }
  return /^\**$/.test(pattern.slice(at));
}

function covers(hosts: string, name: string): boolean {
  if (hosts.startsWith('|1|')) {
    const [, , salt = '', hash] = hosts.split('|');
    return createHmac('sha1', Buffer.from(salt, 'base64')).update(name).digest('base64') === hash;
  }
  const matching = hosts
    .toLowerCase()
    .split(',')
    .filter((pattern) => isLike(pattern.replace(/^!/, ''), name));
  return matching.length > 0 && !matching.some((pattern) => pattern.startsWith('!'));
}

export class KnownHosts {
  readonly #entries: Entry[] = [];
  readonly #revoked = new Set<string>();

  /** Like OpenSSH, it passes over lines that it cannot read. */
  constructor(text: string) {
    for (const line of text.split(/[\r\n]+/)) {
      const [, marker, hosts, type = '', base64 = ''] = LINE.exec(line.trim()) ?? [];
      if (marker === '@revoked') this.#revoked.add(base64);
      else if (hosts && !marker) this.#entries.push({ hosts, type, base64 });
    }
  }

  keysOf(host: string, port: number): HostKey[] {
    const name = (port === 22 ? host : `[${host}]:${port}`).toLowerCase();
    return this.#entries
      .filter(({ hosts, base64 }) => covers(hosts, name) && !this.#revoked.has(base64))
      .map(({ type, base64 }) => ({ type, base64 }));
  }
}
