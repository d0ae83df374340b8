import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

/** Where everything in a data folder lives. */
export interface DataFolder {
  readonly root: string;
  readonly database: string;
  readonly secretsKey: string;
  readonly clouds: string;
  readonly boot: string;
  readonly images: string;
  /** Copies of images, which can be fetched again. */
  readonly imageCache: string;
}

export function dataFolder(chosen?: string): DataFolder {
  const { RACKWAKE_DATA, XDG_DATA_HOME } = process.env;
  const personal = join(XDG_DATA_HOME || join(homedir(), '.local/share'), 'rackwake');
  const root = resolve(chosen ?? (RACKWAKE_DATA || (process.getuid?.() === 0 ? '/var/lib/rackwake' : personal)));
  return {
    root,
    database: join(root, 'rackwake.db'),
    secretsKey: join(root, 'secrets.key'),
    clouds: join(root, 'clouds.yaml'),
    boot: join(root, 'boot'),
    images: join(root, 'images'),
    imageCache: join(root, 'cache/images'),
  };
}

/** The name of the server's entry in the clouds.yaml that it writes. */
export const OWN_CLOUD = 'rackwake';
