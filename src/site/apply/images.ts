/** Which nodes are to be deployed. That is no part of the transaction: the caller takes each through its states afterwards. */
import type { Node } from '../../model/node.ts';
import { NODE_DEFAULTS } from '../../model/node.ts';
import { change } from '../../model/plan.ts';
import { maskUrls } from '../../model/secrets.ts';
import type { Licence, SiteNode } from '../../model/site.ts';
import { labelOfEntry } from '../../model/site.ts';
import { UNDEPLOYED } from './node-edit.ts';
import type { Section } from './section.ts';

/** Goes by the node as the entry will leave it. The way to a deploy leads through cleaning, so a late refusal costs the disks. */
function obstacleTo(entry: SiteNode, node: typeof NODE_DEFAULTS, deploy: Licence['deploy']): string | undefined {
  const { provision_state: state } = node;
  if (state !== 'active' && !UNDEPLOYED.includes(state)) return `It is in the state "${state}".`;
  if (entry.instance_uuid ?? node.instance_uuid) return 'It is allocated to an instance.';
  if (node.protected) return 'It is protected.';
  if (entry.maintenance ?? (node.maintenance && node.fault !== 'clean failure')) return 'It is in maintenance.';
  if (entry.retired ?? node.retired) return 'It is retired.';
  if (node.attempt?.action === 'rebuild' && deploy !== 'all')
    return 'Its rebuild has failed, so it may still run its old OS. --redeploy replaces that.';
  return entry.name || entry.uuid ? undefined : 'It needs a name.';
}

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

  const isActive = node?.provision_state === 'active';
  if (isActive && url === wanted.url && (wanted.checksum === null || checksum === wanted.checksum)) return;
  if (isActive && deploy !== 'all')
    warn('other image', 'It runs another image, and is left alone. --redeploy replaces it.');
  else if (deploy !== 'none') {
    const obstacle = obstacleTo(entry, node ?? NODE_DEFAULTS, deploy);
    const what = isActive
      ? ({ action: 'update', summary: `replace its OS with ${wanted.url}`, before: { url, checksum } } as const)
      : ({ action: 'create', summary: `deploy ${wanted.url}` } as const);
    if (obstacle) warn(isActive ? 'not redeployed' : 'not deployed', obstacle);
    else section.changes.push(change({ ...wipe, ...what }));
  }
}
