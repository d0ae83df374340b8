/** Secrets that can be recognised wherever they turn up, and a server that keeps all that it has ever shown or stored. */
import { readdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { onTestFinished } from 'vitest';
import { OPERATOR_ROUTES } from '../../src/api/routes.ts';
import { findConnection } from '../../src/client/connection.ts';
import { dataFolder } from '../../src/platform/data-folder.ts';
import { createLog } from '../../src/platform/log.ts';
import { startServer } from '../../src/server/server.ts';
import { backUp } from '../../src/site/backup.ts';
import { basic } from './logins.ts';
import { scratch } from './scratch.ts';
import { apiAt, caller, settingsOf } from './server.ts';

const STEM = 'Zq7kXw9';

/** Its start comes through any escaping unchanged. Its end does not, which is what trips a masking. */
export const plant = (label, end = '"/é&') => `${STEM}${label}${end}`;

/** Base64 has a form for each place in a group of three bytes. The characters at both ends depend on the neighbours. */
function formsOf(secret) {
  const bytes = Buffer.from(secret);
  const inBase64 = [0, 1, 2].flatMap((shift) =>
    ['base64', 'base64url'].map((alphabet) =>
      Buffer.concat([Buffer.alloc(shift), bytes])
        .toString(alphabet)
        .slice(Math.ceil((4 * shift) / 3), Math.floor((4 * (shift + bytes.length)) / 3)),
    ),
  );
  const hex = bytes.toString('hex');
  const escaped = [hex, hex.toUpperCase()].flatMap((digits) =>
    ['$&', '%$&', '\\u00$&'].map((each) => digits.replace(/../g, each)),
  );
  return [...new Set([secret, secret.toLowerCase(), ...inBase64, ...escaped])];
}

/** A config drive travels gzipped and in base64. */
function unpacked(text) {
  return [...text.matchAll(/H4sI[\w+/]{20,}/g)].map(([packed]) => {
    try {
      return gunzipSync(Buffer.from(packed, 'base64'), { finishFlush: 2 }).toString('latin1');
    } catch {
      return '';
    }
  });
}

/** The search gives each find with its surroundings. `more` are secrets that the product made up itself. */
export function searchFor(more = []) {
  const forms = [STEM, ...more].flatMap(formsOf).map((form) => form.replace(/[^\w%-]/g, '\\$&'));
  const any = new RegExp(forms.join('|'), 'g');
  return (content) => {
    const text = Buffer.from(content).toString('latin1');
    return [text, ...unpacked(text)].flatMap((view) =>
      [...view.matchAll(any)].map(({ index }) =>
        view.slice(Math.max(0, index - 70), index + 40).replace(/[^ -~]/g, '.'),
      ),
    );
  };
}

/** It asks for credentials, logs at the most verbose level, and keeps its data in SQLite so that the files can be read. */
export async function watchedServer(values) {
  const folder = dataFolder(scratch());
  const log = [];
  const shown = [];
  const server = await startServer({
    settings: settingsOf({ 'api.port': 0, ...values }),
    folder,
    log: createLog('trace', { write: (line) => log.push(line) }),
  });
  onTestFinished(() => server.close());
  const { password } = await findConnection({ data: folder.root }, {});
  const admin = basic('admin', password);
  const plainCall = caller(server.url, admin);
  const call = async (method, path, ...rest) => {
    const answer = await plainCall(method, path, ...rest);
    shown.push([`${method} ${path.split('?')[0]}`, JSON.stringify([answer.headers, answer.body])]);
    return answer;
  };
  const api = apiAt(server.url, admin, call);

  const answers = new Map();
  async function read(path) {
    if (answers.has(path)) return answers.get(path);
    const detailed = /^\/v1\/[^/]+$|volume\/\w+$|history$/.test(path) && (await call('GET', `${path}?detail=true`));
    const { body } = detailed?.status === 200 ? detailed : await call('GET', path);
    answers.set(path, body);
    return body;
  }

  /** A parameter that `names` lacks takes the last two items of the list above it. */
  async function readRoute(path, names) {
    const [, list, name, rest] = /^(.*?)\/:(\w+)(.*)$/.exec(path) ?? [];
    if (!name) return read(path);
    const items = names[name] ? [] : (Object.values(await read(list)).find(Array.isArray) ?? []).slice(-2);
    for (const value of names[name] ?? items.map((item) => item.uuid ?? item.id ?? item.name))
      await readRoute(`${list}/${value}${rest}`, names);
  }

  /** Asks every route that reads, so a new one is searched without a word here. */
  async function readEverything(names) {
    for (const { method, path } of OPERATOR_ROUTES)
      if (method === 'GET' && !path.includes('openapi')) await readRoute(path, names);
  }

  /** The WAL is read before the server closes, while it still has each version of each page. */
  async function places() {
    const backup = join(scratch(), 'backup');
    await backUp({ database: folder.database, keyFile: folder.secretsKey }, backup, false);
    const files = readdirSync(folder.root, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile() && entry.name !== 'clouds.yaml')
      .map((entry) => join(entry.parentPath, entry.name))
      .map((path) => [relative(folder.root, path), readFileSync(path)]);
    return [['the log', log.join('')], ['the backup', gunzipSync(readFileSync(backup))], ...files, ...shown];
  }

  /** Each find, behind the name of its place. `madeUp` are secrets that were not planted. */
  async function leaks(madeUp = []) {
    const search = searchFor([password, ...madeUp]);
    const finds = (await places()).flatMap(([place, content]) => search(content).map((text) => `${place}: ${text}`));
    return [...new Set(finds)];
  }

  return { ...server, ...api, folder, logged: log, shown, readEverything, leaks };
}
