/** Fetching a node's kickstart template, and filling it in. */

import type { Variables } from '../../formats/template.ts';
import { MAX_TEMPLATE_BYTES, renderTemplate } from '../../formats/template.ts';
import { Cloud } from '../../integrations/openstack/cloud.ts';
import { findImage } from '../../integrations/openstack/glance.ts';
import { isSetUp } from '../../integrations/openstack/login.ts';
import type { Access } from '../../model/access.ts';
import { referenceIn } from '../../model/glance.ts';
import { isLocalFile } from '../../model/image.ts';
import type { JsonObject } from '../../model/json.ts';
import type { Node } from '../../model/node.ts';
import { invalid, upstream } from '../../model/problem.ts';
import { formatSize } from '../../model/size.ts';
import { formatDuration } from '../../model/time.ts';
import { decodeText, readTextFile } from '../../platform/reading.ts';
import { readUpTo } from '../../platform/streams.ts';
import type { Downloader } from '../../protocols/download.ts';
import { resumableDownload } from '../../protocols/download.ts';
import { showUrl } from '../../protocols/http.ts';
import { ports } from '../../store/inventory.ts';
import { glanceAccess } from '../glance/look-up.ts';
import { readAllowedFile } from '../images/local-files.ts';
import { fetchingOf } from '../images/request.ts';
import { CACHER, CHECKER } from '../images/sources.ts';
import type { Call } from '../interfaces.ts';
import { DEFAULT_TEMPLATE } from './default-template.ts';
import { locate } from './image-properties.ts';
import type { TemplateSource } from './order.ts';

interface Template {
  /** How messages call it. */
  readonly name: string;
  readonly text: string;
}

const FETCH_MS = 60_000;
const FETCHER: Downloader = { ...CACHER, patience: CHECKER.patience };

async function fetchTemplate(call: Call, url: string, field: string, access?: Access): Promise<Template> {
  const name = `The template ${showUrl(url)}`;
  const late = AbortSignal.timeout(FETCH_MS);
  const signal = AbortSignal.any([late, call.signal ?? late]);
  const bytes = isLocalFile(url)
    ? readAllowedFile(call.kit, url, signal)
    : resumableDownload({ url, field, access: access ?? fetchingOf(call, url).access, by: FETCHER, signal });
  const tooLarge = (): Error => invalid(`${name} is larger than the limit of ${formatSize(MAX_TEMPLATE_BYTES)}.`);
  try {
    return { name, text: decodeText(await readUpTo(bytes, MAX_TEMPLATE_BYTES, tooLarge)) };
  } catch (error) {
    throw late.aborted ? upstream(`${name} did not arrive within ${formatDuration(FETCH_MS)}.`) : error;
  }
}

async function defaultTemplate(call: Call): Promise<Template> {
  const configured = call.kit.settings.anaconda.default_ks_template;
  const field = '[anaconda] default_ks_template';
  if (!configured) return { name: 'The default template', text: DEFAULT_TEMPLATE };
  const { kit, signal } = call;
  const reference = /^glance:/i.test(configured) && isSetUp(kit.settings.glance) && referenceIn(configured);
  if (reference) {
    const { url } = await findImage(kit.shared(Cloud).session('glance'), reference, { project: null, signal });
    return fetchTemplate(call, url, field, glanceAccess(kit, url));
  }
  if (/^(https?|glance):/i.test(configured)) return fetchTemplate(call, locate(configured, field), field);
  // Whoever writes the settings may name any file.
  const path = configured.replace(/^file:\/*/, '/');
  return { name: `The template ${path}`, text: await readTextFile(path) };
}

/** Without a source it is the configured default. */
export async function loadTemplate(call: Call, source: TemplateSource | undefined): Promise<Template> {
  const { name, text } = await (!source
    ? defaultTemplate(call)
    : 'url' in source
      ? fetchTemplate(call, source.url, 'ks_template')
      : { name: 'The template', text: source.text.replace(/^\ufeff/, '') });
  if (text.trim() === '') throw invalid(`${name} is empty.`);
  if (text.includes('\0')) throw invalid(`${name} is not text.`);
  if (/^\s*<(!doctype|html)/i.test(text)) throw invalid(`${name} is a web page. Give the URL of the raw file.`);
  return { name, text };
}

type TemplateNode = Pick<Node, 'uuid' | 'name' | 'properties' | 'extra' | 'resource_class' | 'traits'>;

/** `options` are known both by their own names and under `ks_options`. */
export function variablesFor(node: TemplateNode, macs: string[], options: JsonObject, ks_vars: JsonObject): Variables {
  const { uuid, name, properties, extra, resource_class, traits } = node;
  const ks_options = { ...options, node_ident: uuid };
  const facts = { uuid, name: name ?? uuid, properties, extra, resource_class, traits: [...traits], macs };
  return { trusted: { ...ks_options, ks_options }, supplied: { node: facts, ks_vars } };
}

export async function fillTemplate(
  { kit, node }: Call,
  { name, text }: Template,
  options: JsonObject,
  ks_vars: JsonObject,
): Promise<string> {
  const macs = (await ports.list(kit.store.read, { node_uuid: node.uuid })).map(({ address }) => address);
  return renderTemplate(text, variablesFor(node, macs.sort(), options, ks_vars), name);
}
