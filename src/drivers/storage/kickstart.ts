/** The kickstart of a node whose image is an archive. It is the template that Anaconda would get. */

import { isDeepStrictEqual } from 'node:util';
import { storageLinesIn } from '../../formats/kickstart/storage-lines.ts';
import { isArchive } from '../../model/image.ts';
import type { JsonObject } from '../../model/json.ts';
import { invalid, problemsOf } from '../../model/problem.ts';
import { MASK, maskSecrets } from '../../model/secrets.ts';
import { HIDDEN, optionsFor } from '../anaconda/kickstart.ts';
import type { TemplateSource } from '../anaconda/order.ts';
import { templateSourceOf, variablesIn } from '../anaconda/order.ts';
import { fillTemplate, loadTemplate } from '../anaconda/template.ts';
import { fileProblems, instanceInfoOf } from '../glance/resolved.ts';
import type { Call } from '../interfaces.ts';

/** They are for lines that the agent passes over, but a template that uses them must still render. */
const UNUSED = optionsFor({ kind: 'liveimg', url: HIDDEN }, { url: HIDDEN, token: HIDDEN, insecure: false }, false);

/** Anaconda's default is not taken: which disks to destroy is for an operator to say. */
function sourceIn(info: JsonObject): TemplateSource {
  const source = templateSourceOf(info);
  if (source) return source;
  throw invalid(
    'An archive needs a storage layout. Give a kickstart in instance_info.ks_template or ks_template_text.',
  );
}

export function kickstartProblems({ kit, node }: Call): string[] {
  if (!isArchive(node.instance_info)) return [];
  const info = kit.vault.reveal(node).instance_info;
  return [...fileProblems({ kit, node }, () => sourceIn(info)), ...problemsOf(() => variablesIn(info))];
}

/** Rendered with no secret of `ks_vars`, since its storage commands are stored, quoted in errors and shown in plans. */
export async function kickstartOf(call: Call): Promise<string> {
  const info = instanceInfoOf(call);
  const template = await loadTemplate(call, sourceIn(info));
  const variables = variablesIn(info);
  const masked: JsonObject = JSON.parse(JSON.stringify(maskSecrets(variables)).replaceAll(MASK, HIDDEN));
  const text = await fillTemplate(call, template, UNUSED, masked);
  if (isDeepStrictEqual(masked, variables)) return text;

  const real = await fillTemplate(call, template, UNUSED, variables);
  const commandsIn = (kickstart: string): string => storageLinesIn(kickstart).text.replace(/^\n/gm, '');
  if (commandsIn(real) === commandsIn(text)) return text;
  throw invalid('A storage command uses a secret of ks_vars, which any user of the OS could then read. Leave it out.');
}
