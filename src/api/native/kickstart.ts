import * as z from 'zod';
import type { Access } from '../../auth/access.ts';
import { nodeTarget } from '../../auth/access.ts';
import { templateSourceOf } from '../../drivers/anaconda/order.ts';
import { prepareInstall } from '../../drivers/anaconda/prepare.ts';
import { LISTENER } from '../../drivers/boot/installer.ts';
import { lookedUp } from '../../drivers/glance/look-up.ts';
import { instanceInfoOf } from '../../drivers/glance/resolved.ts';
import type { Call, Kit } from '../../drivers/interfaces.ts';
import { MediaDesk } from '../../drivers/media/desk.ts';
import { previewStorage } from '../../drivers/storage/preview.ts';
import type { JsonObject } from '../../model/json.ts';
import { isObject } from '../../model/json.ts';
import type { Node } from '../../model/node.ts';
import { jsonObject } from '../../model/parse.ts';
import { problemsOf } from '../../model/problem.ts';
import { MASK, maskSecrets, restoreSecrets } from '../../model/secrets.ts';
import { NODE } from '../ironic/nodes/resource.ts';
import { readRoute } from '../ironic/records.ts';
import type { Reply, Route } from '../route.ts';

const READS_TEMPLATES = 'rackwake:node:kickstart:get';
const WITHHELD = `The template's text is not shown, since that takes ${READS_TEMPLATES}. Send your own file to see it.`;

/** A template that saw the real values could tell them by what it fails on. */
const withoutSecrets = (variables: JsonObject): JsonObject =>
  JSON.parse(JSON.stringify(maskSecrets(variables)).replaceAll(MASK, 'SECRET'));

/** The node as it would be with these keys of `instance_info`. `null` removes one. */
function trying(kit: Kit, stored: Node, changes: JsonObject = {}): Call {
  const info = kit.vault.reveal(stored);
  const changed = Object.entries({
    ...info.instance_info,
    ...restoreSecrets(changes, info.instance_info),
  });
  const instance_info = Object.fromEntries(changed.filter(([, value]) => value !== null));
  if (isObject(instance_info.ks_vars)) instance_info.ks_vars = withoutSecrets(instance_info.ks_vars);
  return { kit, node: { ...stored, ...kit.vault.conceal({ ...info, instance_info }) } };
}

/** A template may hold passwords, and its URL may be one that only the server can reach. */
function mayRead(access: Access, { kit, node }: Call, { ks_template_text: sent }: JsonObject = {}): boolean {
  if (access.allows(READS_TEMPLATES, nodeTarget(node))) return true;
  const info = instanceInfoOf({ kit, node });
  if (sent && sent === info.ks_template_text) return true;
  let isBuiltIn = false;
  problemsOf(() => {
    isBuiltIn = !templateSourceOf(info) && !kit.settings.anaconda.default_ks_template;
  });
  return isBuiltIn;
}

/** A finding about a line quotes its words. */
function withoutQuotes(findings: readonly string[]): string[] {
  const bare = findings.map((finding) => {
    const line = /^(?:Kickstart line|Line|The template.*?, line) (\d+)/.exec(finding)?.[1];
    return line ? `Line ${line} of the template has a fault.` : finding;
  });
  return [...new Set(bare)];
}

const render = readRoute(NODE, {
  method: 'POST',
  path: '',
  summary: 'Check an Anaconda deploy and render its kickstart, with secret values hidden. Nothing is changed',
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
  async handle(stored, { services: kit, body, access }): Promise<Reply> {
    const call = await lookedUp(trying(kit, stored, body.instance_info), access.caller.project);
    const { kickstart, version, problems, warnings } = await prepareInstall(call, { preview: true });
    const verdict = { version, valid: problems.length === 0, errors: problems, warnings };
    if (!mayRead(access, call, body.instance_info)) {
      const told = { errors: withoutQuotes(problems), warnings: [...withoutQuotes(warnings), WITHHELD] };
      return { body: { kickstart: null, ...verdict, ...told } };
    }
    const desk = kit.shared(MediaDesk);
    const origin = desk.listeners.length > 0 ? desk.origin : LISTENER;
    const text = kickstart?.replaceAll(LISTENER, origin) ?? null;
    return { body: { kickstart: text, ...verdict } };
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
  async handle(stored, { services: kit, body, access }): Promise<Reply> {
    const call = await lookedUp(trying(kit, stored, body.instance_info), access.caller.project);
    const { plan, problems, warnings } = await previewStorage(call, body.config_drive);
    const verdict = { valid: problems.length === 0, errors: problems, warnings, plan };
    if (problems.length === 0 || mayRead(access, call, body.instance_info)) return { body: verdict };
    return { body: { ...verdict, errors: withoutQuotes(problems), warnings: [WITHHELD] } };
  },
});

export const KICKSTART_ROUTES: readonly Route[] = [
  { ...render, path: '/api/nodes/:node/kickstart/render' },
  { ...plan, path: '/api/nodes/:node/kickstart/plan' },
];
