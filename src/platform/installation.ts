import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import manifest from '../../package.json' with { type: 'json' };

export const VERSION: string = manifest.version;

/** The launcher compiles the agent into the same folder as the code that runs this. */
export const agentBundlePath = (): string => fileURLToPath(new URL('./agent.mjs', import.meta.url));

/** Set by the launcher, whose compiled code lies far from the package's libraries. */
declare const PACKAGE_ROOT: string | undefined;

/** For a library that another process is to load. */
export const libraryPath = (name: string): string =>
  createRequire(typeof PACKAGE_ROOT === 'string' ? `${PACKAGE_ROOT}package.json` : import.meta.url).resolve(name);

/** For a file under `src/` that is read and not compiled. */
export const sourcePath = (name: string): string =>
  typeof PACKAGE_ROOT === 'string'
    ? `${PACKAGE_ROOT}src/${name}`
    : fileURLToPath(new URL(`../${name}`, import.meta.url));
