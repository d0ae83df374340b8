import * as z from 'zod';
import { prepareInstall } from '../../drivers/anaconda/prepare.ts';
import { LISTENER } from '../../drivers/boot/installer.ts';
import type { Call, Kit } from '../../drivers/interfaces.ts';
import { MediaDesk } from '../../drivers/media/desk.ts';
import { previewStorage } from '../../drivers/storage/preview.ts';
import type { JsonObject } from '../../model/json.ts';
import type { Node } from '../../model/node.ts';
import { jsonObject } from '../../model/parse.ts';
import { restoreSecrets } from '../../model/secrets.ts';
import { NODE } from '../ironic/nodes/resource.ts';
import { readRoute } from '../ironic/records.ts';
import type { Reply, Route } from '../route.ts';

/** The node as it would be with these keys of `instance_info`. `null` removes one. */
function trying(kit: Kit, stored: Node, changes: JsonObject = {}): Call {
  const info = kit.vault.reveal(stored);
  const changed = Object.entries({
    ...info.instance_info,
    ...restoreSecrets(changes, info.instance_info),
  });
  const instance_info = Object.fromEntries(changed.filter(([, value]) => value !== null));
  return { kit, node: { ...stored, ...kit.vault.conceal({ ...info, instance_info }) } };
}

const render = readRoute(NODE, {
  method: 'POST',
  path: '',
  summary: 'Check an Anaconda deploy and render its kickstart, with no secrets. Nothing is changed',
  rule: 'baremetal:node:update_instance_info',
  // The node's owner is the process that must be able to reach the files.
  callsBmc: true,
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
    const call = trying(kit, stored, body.instance_info);
    const { kickstart, version, problems, warnings } = await prepareInstall(call, { preview: true });
    const desk = kit.shared(MediaDesk);
    const origin = desk.listeners.length > 0 ? desk.origin : LISTENER;
    const text = kickstart?.replaceAll(LISTENER, origin) ?? null;
    return { body: { kickstart: text, version, valid: problems.length === 0, errors: problems, warnings } };
  },
});

const plan = readRoute(NODE, {
  method: 'POST',
  path: '',
  summary: "Plan a kickstart's storage commands on a node's disks, as the agent would. Nothing is changed",
  rule: 'baremetal:node:update_instance_info',
  body: z.strictObject({ instance_info: jsonObject.optional(), config_drive: z.boolean().optional() }),
  answer: () =>
    z.object({
      valid: z.boolean(),
      errors: z.array(z.string()),
      warnings: z.array(z.string()),
      plan: jsonObject.nullable(),
    }),
  async handle(stored, { services: kit, body }): Promise<Reply> {
    const { plan, problems, warnings } = await previewStorage(
      trying(kit, stored, body.instance_info),
      body.config_drive,
    );
    return { body: { valid: problems.length === 0, errors: problems, warnings, plan } };
  },
});

export const KICKSTART_ROUTES: readonly Route[] = [
  { ...render, path: '/api/nodes/:node/kickstart/render' },
  { ...plan, path: '/api/nodes/:node/kickstart/plan' },
];
