/** `kickstart render` with no node: for writing a template, and for checking one in CI. */
import { completeKickstart } from '../../drivers/anaconda/complete.ts';
import { DEFAULT_TEMPLATE } from '../../drivers/anaconda/default-template.ts';
import { diskSections } from '../../drivers/anaconda/disks.ts';
import { HIDDEN, optionsFor, sentencesOf } from '../../drivers/anaconda/kickstart.ts';
import { mayBeTree, variablesIn, versionOf } from '../../drivers/anaconda/order.ts';
import { ownDisksOf } from '../../drivers/anaconda/own-disks.ts';
import type { Payload } from '../../drivers/anaconda/sources.ts';
import { asWord } from '../../drivers/anaconda/sources.ts';
import { variablesFor } from '../../drivers/anaconda/template.ts';
import { LISTENER } from '../../drivers/boot/installer.ts';
import { parseKickstart } from '../../formats/kickstart/parse.ts';
import { checkKickstart } from '../../formats/kickstart/validate.ts';
import { renderTemplate } from '../../formats/template.ts';
import { NODE_DEFAULTS } from '../../model/node.ts';
import { httpUrl, parse } from '../../model/parse.ts';
import { invalid } from '../../model/problem.ts';
import type { RenderOptions } from '../anaconda-actions.ts';
import { showRendering } from '../anaconda-actions.ts';
import { anacondaInfoFrom } from '../anaconda-flags.ts';

const NODE = { ...NODE_DEFAULTS, uuid: '00000000-0000-4000-8000-000000000000', name: 'sample' };
const HEARTBEAT = { url: `${LISTENER}/v1/heartbeat/${NODE.uuid}`, token: `${HIDDEN}_TOKEN`, insecure: false };

export async function renderSample(options: RenderOptions): Promise<void> {
  const info = await anacondaInfoFrom(options);
  if (info.ks_template) throw invalid('It is the server that reads a URL. Name a node, or give --kickstart a file.');
  const url = asWord(parse(httpUrl, options.image ?? `${LISTENER}/images/os.tar.gz`, '--image'));
  const payload: Payload = { kind: mayBeTree(url) ? 'repository' : 'liveimg', url };
  const variables = variablesFor(NODE, ['52:54:00:00:00:01'], optionsFor(payload, HEARTBEAT, false), variablesIn(info));
  const template = String(info.ks_template_text ?? DEFAULT_TEMPLATE);
  const rendered = await renderTemplate(template, variables, options.kickstart ?? 'The default template');

  const version = versionOf(info);
  const [parsed, checked] = [parseKickstart(rendered), checkKickstart(rendered, version)];
  const disks = diskSections({ root: undefined, spared: [] }, HEARTBEAT, ownDisksOf(parsed, checked.statements));
  const additions = { version, payload, heartbeat: HEARTBEAT, disks, configDrive: [], ending: 'poweroff' } as const;
  const completed = completeKickstart(rendered, parsed, additions);
  const { errors, warnings } = sentencesOf(version, checked, completed);
  showRendering({ kickstart: completed.text, version, valid: errors.length === 0, errors, warnings }, options.json);
}
