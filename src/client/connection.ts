import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import * as z from 'zod';
import type { JsonObject } from '../model/json.ts';
import { httpUrl, parse } from '../model/parse.ts';
import { invalid } from '../model/problem.ts';
import { dataFolder, OWN_CLOUD } from '../platform/data-folder.ts';
import { readTextFile } from '../platform/reading.ts';
import { yamlDocument, yamlValue } from '../platform/yaml.ts';

export interface Connection {
  /** Without a final slash or `/v1`. */
  readonly url: string;
  readonly username?: string | undefined;
  readonly password?: string | undefined;
  /** An API token or an OIDC access token. It is used in place of a password. */
  readonly token?: string | undefined;
  /** The certificates to trust, in PEM, if not the usual ones. */
  readonly ca?: string | undefined;
}

const DEFAULT_URL = 'http://127.0.0.1:6385';
export const baseUrl: z.ZodType<string, string> = httpUrl.transform((url) => url.replace(/(\/v1)?\/*$/, ''));

const tokenText = z
  .string()
  .trim()
  .regex(/^[!-~]+$/, 'must be a token on one line');

const cloudEntry = z.object({
  auth: z
    .object({
      endpoint: baseUrl.optional(),
      username: z.string().optional(),
      password: z.string().optional(),
      token: tokenText.optional(),
    })
    .default({}),
  cacert: z.string().optional(),
  endpoint: baseUrl.optional(),
  baremetal_endpoint_override: baseUrl.optional(),
});

type Cloud = Omit<Connection, 'ca'> & { readonly cacert?: string | undefined };

async function readCloud(file: string, name: string): Promise<Cloud | undefined> {
  if (!existsSync(file)) return undefined;
  // With the failsafe schema every value is text, so a password of digits stays as it was typed.
  const document = yamlDocument(await readTextFile(file), file, { schema: 'failsafe' });
  const [error] = document.errors;
  // The parser's message would quote the line, which may hold the password.
  if (error) throw invalid(`${file} line ${error.linePos?.[0].line} is not valid YAML (${error.code}).`);
  const entry: unknown = yamlValue<{ clouds?: JsonObject } | null>(document, file)?.clouds?.[name];
  if (!entry) return undefined;
  const { auth, cacert, endpoint, baremetal_endpoint_override } = parse(cloudEntry, entry, `${file}: ${name}`);
  const url = baremetal_endpoint_override ?? auth.endpoint ?? endpoint;
  if (!url) throw invalid(`${file}: the cloud "${name}" has no auth.endpoint.`);
  return { url, username: auth.username, password: auth.password, token: auth.token, cacert };
}

/** Looks where OpenStack's clients look, and then in the data folder. */
async function namedCloud(name: string, ownFile: string, environment: NodeJS.ProcessEnv): Promise<Cloud> {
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

export interface ConnectionOptions {
  readonly url?: string;
  readonly data?: string;
}

async function findCloud(options: ConnectionOptions, environment: NodeJS.ProcessEnv): Promise<Cloud> {
  const { RACKWAKE_URL, RACKWAKE_TOKEN, RACKWAKE_USERNAME, RACKWAKE_PASSWORD, OS_CLOUD } = environment;
  const given = options.url ?? (RACKWAKE_URL || undefined);
  const url = given && parse(baseUrl, given, options.url ? '--url' : 'RACKWAKE_URL');
  const login = RACKWAKE_TOKEN
    ? { token: parse(tokenText, RACKWAKE_TOKEN, 'RACKWAKE_TOKEN') }
    : RACKWAKE_PASSWORD && { username: RACKWAKE_USERNAME || 'admin', password: RACKWAKE_PASSWORD };
  if (url && login && !options.data) return { url, ...login };

  const ownFile = dataFolder(options.data).clouds;
  const stored =
    OS_CLOUD && !options.data ? await namedCloud(OS_CLOUD, ownFile, environment) : await readCloud(ownFile, OWN_CLOUD);
  const cloud: Cloud = stored && (!url || url === stored.url) ? stored : { url: url || DEFAULT_URL };
  return login ? { url: cloud.url, cacert: cloud.cacert, ...login } : cloud;
}

/** Which server a command is for, and as whom. Stored credentials go only to the URL that they were stored with. */
export async function findConnection(options: ConnectionOptions, environment: NodeJS.ProcessEnv): Promise<Connection> {
  const { cacert, ...connection } = await findCloud(options, environment);
  const file = environment.RACKWAKE_CACERT || cacert || environment.OS_CACERT;
  return file && connection.url.startsWith('https:') ? { ...connection, ca: await readTextFile(file) } : connection;
}
