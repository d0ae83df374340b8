import { createHash } from 'node:crypto';
import { createWriteStream, existsSync } from 'node:fs';
import { mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { ScriptJob } from '../../model/hardware/scripts.ts';
import { messageOf, upstream } from '../../model/problem.ts';
import { download } from '../../protocols/http.ts';
import type { Workshop } from '../workshop.ts';

export const TOOLS = '/opt/tools';

/** Fetches each file once in a boot. An archive is unpacked, and anything else becomes a program. */
export async function fetchTools({ system, patience, signal }: Workshop, { files, env }: ScriptJob): Promise<void> {
  const folder = system.path(TOOLS);
  await mkdir(folder, { recursive: true });
  for (const { url, sha256, name } of files) {
    const [partial, receipt, path] = [join(folder, '.partial'), join(folder, `.${name}.${sha256}`), join(folder, name)];
    if (existsSync(receipt)) continue;
    const hash = createHash('sha256');
    try {
      const access = { httpProxy: env.http_proxy, httpsProxy: env.https_proxy, noProxy: env.no_proxy };
      const response = await download(url, { timeoutMs: patience.silenceMs, signal }, access);
      if (response.statusCode !== 200) response.destroy(new Error(`HTTP ${response.statusCode}`));
      await pipeline(
        response.on('data', (chunk) => hash.update(chunk)),
        createWriteStream(partial, { mode: 0o755 }),
      );
      const digest = hash.digest('hex');
      if (digest !== sha256) throw new Error(`it has the checksum ${digest}, not ${sha256}`);
    } catch (error) {
      await rm(partial, { force: true });
      throw upstream(`Cannot fetch the tool ${name}: ${messageOf(error)}.`);
    }
    await rename(partial, path);
    if (/\.(tar(\.\w+)?|tgz)$/.test(name)) await system.run('tar', ['-xf', path, '-C', folder]);
    await writeFile(receipt, '');
  }
}
