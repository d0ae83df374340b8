/** Turns the ramdisk over to a person. */
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import * as z from 'zod';
import { shaCrypt } from '../formats/sha-crypt.ts';
import type { Json } from '../model/json.ts';
import { parse } from '../model/parse.ts';
import { RESCUE_USER } from '../protocols/agent/messages.ts';
import type { System } from './system.ts';
import type { Offers } from './workshop.ts';

const HOST_KEY = '/etc/dropbear/dropbear_ed25519_host_key';

const rescueParams = z
  .object({ rescue_password: z.string().min(1).max(512), hashed: z.boolean().default(false) })
  .refine(({ rescue_password, hashed }) => !hashed || /^\$[\w./$=,]+$/.test(rescue_password), 'holds no password hash');

/** The user is root by another name, since the ramdisk has no sudo. Root itself cannot log in. */
const filesFor = (hash: string): Record<string, string> => ({
  '/etc/passwd': `root:x:0:0::/root:/bin/sh\n${RESCUE_USER}:x:0:0::/root:/bin/sh\n`,
  '/etc/shadow': `root:!:::::::\n${RESCUE_USER}:${hash}:::::::\n`,
  '/etc/group': 'root:x:0:\ntty:x:5:\n',
  '/etc/shells': '/bin/sh\n',
  '/root/.profile': 'export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin\n',
});

/** Returns the fingerprint of the host key. */
async function startSsh(system: System): Promise<string | undefined> {
  for (const folder of ['/dev/pts', dirname(HOST_KEY)]) await mkdir(system.path(folder), { recursive: true });
  await system.run('mount', ['-t', 'devpts', 'devpts', '/dev/pts']);
  await rm(system.path(HOST_KEY), { force: true });
  const made = await system.run('dropbearkey', ['-t', 'ed25519', '-f', HOST_KEY]);
  // It goes into the background once it listens.
  await system.run('dropbear', ['-r', HOST_KEY]);
  return /SHA256:\S+/.exec(made)?.[0];
}

export const RESCUE: Offers = {
  commands: {
    'rescue.finalize_rescue': {
      background: false,
      // From here on the machine is its tenant's, and may be moved to the tenant's network.
      final: true,
      async run({ system, log }, params): Promise<Json> {
        const { rescue_password, hashed } = parse(rescueParams, params, 'params');
        for (const [path, text] of Object.entries(filesFor(hashed ? rescue_password : shaCrypt(rescue_password)))) {
          await mkdir(dirname(system.path(path)), { recursive: true });
          await writeFile(system.path(path), text, { mode: path === '/etc/shadow' ? 0o600 : 0o644 });
        }
        const host_key = (await startSsh(system)) ?? null;
        log(`SSH takes the user ${RESCUE_USER}. The host key is ${host_key}`);
        return { host_key };
      },
    },
  },
};
