/** Which nodes are to be deployed. That is no part of the transaction: the caller takes each through its states afterwards. */
import type { Node } from '../../model/node.ts';
import { change } from '../../model/plan.ts';
import { maskUrls } from '../../model/secrets.ts';
import type { Licence, SiteNode } from '../../model/site.ts';
import { labelOfEntry } from '../../model/site.ts';
import { UNDEPLOYED } from './node-edit.ts';
import type { Section } from './section.ts';

export function planImage(section: Section, entry: SiteNode, node: Node | undefined, { deploy }: Licence): void {
  if (!entry.image) return;
  const subject = labelOfEntry(entry);
  const wanted = {
    url: maskUrls(entry.image.url),
    checksum: entry.image.checksum === undefined ? null : maskUrls(entry.image.checksum),
  };
  const { image_source: url = null, image_checksum: checksum = null } = node?.instance_info ?? {};
  const warn = (kind: string, message: string): void => void section.warnings.push({ subject, kind, message });
  const wipe = { subject, kind: 'deploy', after: wanted, destroys_data: true, reboots: true };
  const state = node?.provision_state ?? 'enroll';

  if (state === 'active') {
    if (url === wanted.url && (wanted.checksum === null || checksum === wanted.checksum)) return;
    if (deploy !== 'all') warn('other image', 'It runs another image, and is left alone. --redeploy replaces it.');
    else if (node?.protected || node?.maintenance) warn('not redeployed', 'It is protected or in maintenance.');
    else
      section.changes.push(
        change({ ...wipe, action: 'update', summary: `replace its OS with ${wanted.url}`, before: { url, checksum } }),
      );
  } else if (deploy === 'none') return;
  else if (!UNDEPLOYED.includes(state)) warn('not deployed', `It is in the state "${state}".`);
  else if (node?.instance_uuid) warn('not deployed', 'It is allocated to an instance.');
  else if (!entry.name && !entry.uuid) warn('not deployed', 'It needs a name.');
  else section.changes.push(change({ ...wipe, action: 'create', summary: `deploy ${wanted.url}` }));
}
