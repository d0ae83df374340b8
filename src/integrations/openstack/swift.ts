/** Temporary URLs, with which a machine fetches an image from Glance's store in Swift and needs no token. */

import { createHmac } from 'node:crypto';
import { invalid } from '../../model/problem.ts';
import { withoutFinalSlashes } from '../../model/url.ts';
import type { Settings } from '../../platform/settings.ts';
import type { Cloud } from './cloud.ts';
import { refusalIn } from './exchange.ts';

/** The seed counts the id's digits, and a dash among them stays. */
export function containerOf(id: string, name: string, seed: number): string {
  return seed === 0 ? name : `${name}_${id.slice(0, seed + id.slice(0, seed).split('-').length - 1)}`;
}

function signedUrl(root: string, path: string, key: string, expires: number): string {
  const signature = createHmac('sha256', key).update(`GET\n${expires}\n${path}`).digest('hex');
  return `${root}${encodeURI(path)}?temp_url_sig=${signature}&temp_url_expires=${expires}`;
}

async function accountKey(cloud: Cloud): Promise<string> {
  const answer = await cloud.session('swift').request('', { method: 'HEAD' });
  if (answer.status >= 300) throw refusalIn(answer);
  const key = answer.headers['x-account-meta-temp-url-key'];
  if (typeof key === 'string') return key;
  throw invalid("Swift's account has no key for temporary URLs. Give it one, or set [glance] swift_temp_url_key.");
}

export async function temporaryUrl(cloud: Cloud, given: Settings['glance'], id: string): Promise<string> {
  const prefix = given.swift_account_prefix.replace(/[^_]$/, '$&_');
  const endpoint = given.swift_endpoint_url ?? (await cloud.session('swift').endpoint());
  const root = withoutFinalSlashes(endpoint).replace(/\/v1(\/[^/]+)?$/, '');
  const project = given.swift_account ? undefined : await cloud.session('swift').projectId();
  const account = given.swift_account ?? (project && prefix + project);
  if (!account) throw invalid('Temporary URLs need [glance] swift_account, or a login to a project in [swift].');
  const container = containerOf(id, given.swift_container, given.swift_store_multiple_containers_seed);
  return signedUrl(
    root,
    `/${given.swift_api_version}/${account}/${container}/${id}`,
    given.swift_temp_url_key ?? (await accountKey(cloud)),
    Math.floor(Date.now() / 1000) + given.swift_temp_url_duration,
  );
}
