/** From a node's template to the kickstart that its machine gets. */

import { readConfigDrive } from '../../formats/config-drive.ts';
import { readerOf } from '../../formats/file-system.ts';
import { parseKickstart } from '../../formats/kickstart/parse.ts';
import { lostDisks } from '../../formats/kickstart/statement.ts';
import type { Verdict } from '../../formats/kickstart/validate.ts';
import { checkKickstart } from '../../formats/kickstart/validate.ts';
import type { KickstartVersion } from '../../formats/kickstart/versions.ts';
import { diskPolicyOf } from '../../model/disk-choice.ts';
import type { JsonObject } from '../../model/json.ts';
import { stringsIn } from '../../model/json.ts';
import { invalid } from '../../model/problem.ts';
import { MASK, maskSecrets } from '../../model/secrets.ts';
import { readFacts } from '../../store/facts.ts';
import { LISTENER } from '../boot/installer.ts';
import { configDriveOf } from '../deploy/config-drive.ts';
import type { Call } from '../interfaces.ts';
import type { Heartbeat } from './callbacks.ts';
import { completeKickstart } from './complete.ts';
import { configDriveSection } from './config-drive.ts';
import { diskLimitsOf, diskSections } from './disks.ts';
import type { Findings } from './findings.ts';
import type { InstallOrder } from './order.ts';
import { variablesIn } from './order.ts';
import type { OwnDisks } from './own-disks.ts';
import { ownDisksOf } from './own-disks.ts';
import type { Payload } from './sources.ts';
import { fillTemplate, loadTemplate } from './template.ts';

interface Draft {
  readonly order: InstallOrder;
  readonly payload: Payload;
  readonly token: string;
  /** It is for someone to read, so it holds none of the node's secrets. */
  readonly preview: boolean;
}

/** What stands for a secret in a preview. It is a plain word, so it passes wherever the secret might. */
export const HIDDEN = 'HIDDEN';

/** A file that is no kickstart at all has a fault on every line. */
const MAX_FINDINGS = 200;

async function diskLines(
  { kit, node }: Call,
  own: OwnDisks,
  heartbeat: Heartbeat,
  { warnings }: Findings,
): Promise<string[]> {
  const { root, protect } = diskPolicyOf(node);
  if (own.scripted && protect.length > 0)
    throw invalid(
      'A %pre of the template writes ignoredisk, so the disks in skip_block_devices cannot be protected. Make it a command of the template itself, or remove it.',
    );
  if (own.scripted) warnings.push('A %pre of the template writes ignoredisk, so it alone spares SAN and USB disks.');
  if (root && !own.oneDisk) warnings.push('The template names disks or builds RAID, so root_device does not apply.');
  const { inventory } = (await readFacts(kit.store.read, node.uuid, 'inventory')) ?? {};
  return diskSections(diskLimitsOf(node, inventory, own.oneDisk), heartbeat, own);
}

async function configDriveLines(call: Call, preview: boolean): Promise<string[]> {
  const image = await configDriveOf(call);
  if (!image) return [];
  const files = await readConfigDrive(readerOf(image));
  const lines = configDriveSection(files);
  return preview ? configDriveSection(new Map([...files.keys()].map((path) => [path, Buffer.alloc(0)]))) : lines;
}

/** As in Ironic, a flag is there or not, and templates test it with `in`. */
export function optionsFor(payload: Payload, heartbeat: Heartbeat, hasDrive: boolean): JsonObject {
  return {
    liveimg_url: payload.url,
    agent_token: heartbeat.token,
    heartbeat_url: heartbeat.url,
    config_drive: hasDrive ? '# The config drive is written before the first %post.' : '',
    ...(payload.kind === 'repository' && { is_source_a_path: 'true' }),
    ...(heartbeat.insecure && { insecure_heartbeat: 'true' }),
  };
}

export function sentencesOf(version: KickstartVersion, ...verdicts: Verdict[]): Record<keyof Verdict, string[]> {
  const all = (kind: keyof Verdict): string[] =>
    verdicts
      .flatMap((verdict) => verdict[kind])
      .sort((a, b) => a.line - b.line)
      .slice(0, MAX_FINDINGS)
      .map(({ line, message }) => `Kickstart line ${line} (${version}): ${message}`);
  return { errors: all('errors'), warnings: all('warnings') };
}

/** `undefined` if the template cannot be rendered. Whatever is wrong goes into `findings`. */
export async function makeKickstart(
  call: Call,
  { order, payload, token, preview }: Draft,
  findings: Findings,
): Promise<string | undefined> {
  const { kit, node } = call;
  const { agent, anaconda } = kit.settings;
  const api = agent.api_url ?? LISTENER;
  const heartbeat = { url: `${api}/v1/heartbeat/${node.uuid}`, token, insecure: anaconda.insecure_heartbeat };
  const configDrive = (await findings.attempt(() => configDriveLines(call, preview))) ?? [];
  const options = optionsFor(payload, heartbeat, configDrive.length > 0);
  const revealed = variablesIn(kit.vault.reveal(node).instance_info);
  const masked = maskSecrets(revealed);
  const variables = preview ? JSON.parse(JSON.stringify(masked).replaceAll(MASK, HIDDEN)) : revealed;

  const template = await findings.attempt(() => loadTemplate(call, order.template));
  const rendered = template && (await findings.attempt(() => fillTemplate(call, template, options, variables)));
  if (rendered === undefined) return undefined;

  const parsed = parseKickstart(rendered);
  const { version } = order;
  const checked = checkKickstart(rendered, version);
  const own = ownDisksOf(parsed, checked.statements);
  const disks = (await findings.attempt(() => diskLines(call, own, heartbeat, findings))) ?? [];
  const ending = node.disable_power_off ? 'halt' : 'poweroff';
  const completed = completeKickstart(rendered, parsed, { version, payload, heartbeat, disks, configDrive, ending });
  const slips = checked.statements.flatMap((each) =>
    lostDisks(each.name, each).map((message) => ({ line: each.line, message })),
  );
  const { errors, warnings } = sentencesOf(version, checked, completed, { errors: slips, warnings: [] });

  // A finding may quote its line.
  const shown = stringsIn(masked);
  const secrets = [token, ...stringsIn(revealed).filter((text) => !shown.includes(text))];
  const discreet = (sentence: string): string => secrets.reduce((text, each) => text.replaceAll(each, MASK), sentence);
  findings.problems.push(...errors.map(discreet));
  findings.warnings.push(...warnings.map(discreet));
  return completed.text;
}
