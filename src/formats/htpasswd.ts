interface Htpasswd {
  /** Each user's bcrypt hash. */
  readonly hashes: ReadonlyMap<string, string>;
  /** One for each line that was left out. None repeats a hash, which might be a password typed in its place. */
  readonly problems: readonly string[];
}

/** The highest that `htpasswd -C` takes. One check then lasts about ten seconds. */
const MAX_COST = 17;

/** What else stands before the colon of a faulty line may be a hash or a password in the wrong place. */
const PLAIN_NAME = /^[\p{L}\d_.@-]{1,80}$/u;

function faultOf(hash: string): string | undefined {
  const cost = Number(/^\$2[aby]\$(\d\d)\$[./A-Za-z0-9]{53}$/.exec(hash)?.[1] ?? Number.NaN);
  if (Number.isNaN(cost)) return 'is not a bcrypt hash. Set it with `htpasswd -B`';
  return cost < 4 || cost > MAX_COST ? `has the bcrypt cost ${cost}, outside 4 to ${MAX_COST}` : undefined;
}

/** Lines of `name:hash`. Of two for one name the first counts, as in Apache and Ironic. */
export function parseHtpasswd(text: string, path: string): Htpasswd {
  const hashes = new Map<string, string>();
  const problems: string[] = [];
  for (const [at, line] of text.split('\n').entries()) {
    if (/^\s*(#|$)/.test(line)) continue;
    const [name, hash] = line.split(':').map((field) => field.trim());
    const where = `${path} line ${at + 1}`;
    if (!name || hash === undefined) {
      problems.push(`${where} is not NAME:HASH.`);
      continue;
    }
    const fault = faultOf(hash);
    if (fault) problems.push(`${where}: the password${PLAIN_NAME.test(name) ? ` of ${name}` : ''} ${fault}.`);
    else if (!hashes.has(name)) hashes.set(name, hash);
  }
  return { hashes, problems };
}
