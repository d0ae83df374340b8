import * as z from 'zod';
import { prepareInstall } from '../../drivers/anaconda/prepare.ts';
import { LISTENER } from '../../drivers/boot/installer.ts';
import { MediaDesk } from '../../drivers/media/desk.ts';
import { jsonObject } from '../../model/parse.ts';
import { restoreSecrets } from '../../model/secrets.ts';
import { NODE } from '../ironic/nodes/resource.ts';
import { readRoute } from '../ironic/records.ts';
import type { Reply, Route } from '../route.ts';

const render = readRoute(NODE, {
  method: 'POST',
  path: '',
  summary: 'Check an Anaconda deploy and render its kickstart, with no secrets. Nothing is changed',
  rule: 'baremetal:node:update_instance_info',
  body: z.strictObject({ instance_info: jsonObject.optional() }),
  answer: () =>
    z.object({
      kickstart: z.string().nullable(),
      version: z.string(),
      valid: z.boolean(),
      errors: z.array(z.string()),
      warnings: z.array(z.string()),
    }),
  async handle(stored, { services: kit, body }): Promise<Reply> {
    const info = kit.vault.reveal(stored);
    const changed = Object.entries({
      ...info.instance_info,
      ...restoreSecrets(body.instance_info ?? {}, info.instance_info),
    });
    const instance_info = Object.fromEntries(changed.filter(([, value]) => value !== null));
    const node = { ...stored, ...kit.vault.conceal({ ...info, instance_info }) };
    const { kickstart, version, problems, warnings } = await prepareInstall({ kit, node }, { preview: true });
    const desk = kit.shared(MediaDesk);
    const origin = desk.listeners.length > 0 ? desk.origin : LISTENER;
    const text = kickstart?.replaceAll(LISTENER, origin) ?? null;
    return { body: { kickstart: text, version, valid: problems.length === 0, errors: problems, warnings } };
  },
});

export const KICKSTART_ROUTES: readonly Route[] = [{ ...render, path: '/api/nodes/:node/kickstart/render' }];
