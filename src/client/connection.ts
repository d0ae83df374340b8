import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { parseDocument } from 'yaml';
import * as z from 'zod';
import { httpUrl, parse } from '../model/parse.ts';
import { invalid } from '../model/problem.ts';
import { dataFolder, OWN_CLOUD } from '../platform/data-folder.ts';
import { readTextFile } from '../platform/files.ts';

export interface Connection {
  /** Without a final slash or `/v1`. */
  readonly url: string;
  readonly username?: string | undefined;
  readonly password?: string | undefined;
}

const DEFAULT_URL = 'http://127.0.0.1:6385';
const baseUrl = httpUrl.transform((url) => url.replace(/(\/v1)?\/*$/, ''));

const cloudEntry = z.object({
  auth: z
    .object({ endpoint: baseUrl.optional(), username: z.string().optional(), password: z.string().optional() })
    .default({}),
  endpoint: baseUrl.optional(),
  baremetal_endpoint_override: baseUrl.optional(),
});

async function readCloud(file: string, name: string): Promise<Connection | undefined> {
  if (!existsSync(file)) return undefined;
  // With the failsafe schema every value is text, so a password of digits stays as it was typed.
  const document = parseDocument(await readTextFile(file), { schema: 'failsafe', merge: true });
  const [error] = document.errors;
  // The parser's message would quote the line, which may hold the password.
  if (error) throw invalid(`${file} line ${error.linePos?.[0].line} is not valid YAML (${error.code}).`);
  const entry: unknown = document.toJS()?.clouds?.[name];
  if (!entry) return undefined;
  const { auth, endpoint, baremetal_endpoint_override } = parse(cloudEntry, entry, `${file}: ${name}`);
  const url = baremetal_endpoint_override ?? auth.endpoint ?? endpoint;
  if (!url) throw invalid(`${file}: the cloud "${name}" has no auth.endpoint.`);
  return { url, username: auth.username, password: auth.password };
}

/** Looks where OpenStack's clients look, and then in the data folder. */
async function namedCloud(name: string, ownFile: string, environment: NodeJS.ProcessEnv): Promise<Connection> {
  const { OS_CLIENT_CONFIG_FILE, XDG_CONFIG_HOME } = environment;
  const folders = ['.', join(XDG_CONFIG_HOME || join(homedir(), '.config'), 'openstack'), '/etc/openstack'];
  const files = [
    ...(OS_CLIENT_CONFIG_FILE ? [OS_CLIENT_CONFIG_FILE] : []),
    ...folders.map((folder) => join(folder, 'clouds.yaml')),
    ownFile,
  ];
  for (const file of files) {
    const cloud = await readCloud(file, name);
    if (cloud) return cloud;
  }
  throw invalid(`OS_CLOUD names the cloud "${name}", which is in none of: ${files.join(', ')}.`);
}

/** Which server a command is for, and as whom. Stored credentials go only to the URL that they were stored with. */
export async function findConnection(
  options: { readonly url?: string; readonly data?: string },
  environment: NodeJS.ProcessEnv,
): Promise<Connection> {
  const { RACKWAKE_URL, RACKWAKE_USERNAME, RACKWAKE_PASSWORD, OS_CLOUD } = environment;
  const given = options.url ?? (RACKWAKE_URL || undefined);
  const url = given && parse(baseUrl, given, options.url ? '--url' : 'RACKWAKE_URL');
  if (url && RACKWAKE_PASSWORD) return { url, username: RACKWAKE_USERNAME || 'admin', password: RACKWAKE_PASSWORD };

  const ownFile = dataFolder(options.data).clouds;
  const stored =
    OS_CLOUD && !options.data ? await namedCloud(OS_CLOUD, ownFile, environment) : await readCloud(ownFile, OWN_CLOUD);
  return stored && (!url || url === stored.url) ? stored : { url: url || DEFAULT_URL };
}
