import { fileURLToPath } from 'node:url';
import manifest from '../../package.json' with { type: 'json' };

export const VERSION: string = manifest.version;

/** The launcher compiles the agent into the same folder as the code that runs this. */
export const agentBundlePath = (): string => fileURLToPath(new URL('./agent.mjs', import.meta.url));
