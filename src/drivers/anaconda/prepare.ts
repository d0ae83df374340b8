/** All that can be checked and fixed before the machine reboots. */

import type { KickstartVersion } from '../../formats/kickstart/versions.ts';
import type { PreparedImage } from '../../model/image.ts';
import type { Installer } from '../../model/installer.ts';
import { newToken } from '../../platform/vault.ts';
import { kernelParamsOf } from '../boot/agent-boot.ts';
import { instanceInfoOf } from '../glance/resolved.ts';
import type { Call } from '../interfaces.ts';
import { Findings } from './findings.ts';
import { HIDDEN, makeKickstart } from './kickstart.ts';
import { installOrderOf } from './order.ts';
import { findInstaller, findPayload } from './sources.ts';

interface Preparation {
  readonly problems: readonly string[];
  readonly warnings: readonly string[];
  readonly version: KickstartVersion;
  /** Also if it has errors, as long as the template renders. */
  readonly kickstart: string | undefined;
  /** Only if there are no problems. */
  readonly installer: Installer | undefined;
  readonly image: PreparedImage | null;
}

/** A preview holds no secret, and its token is good for nothing. */
export async function prepareInstall(call: Call, { preview = false } = {}): Promise<Preparation> {
  const { kit, node } = call;
  const { vault } = kit;
  const order = installOrderOf(instanceInfoOf(call));
  const token = preview ? `${HIDDEN}_TOKEN` : newToken();
  const findings = new Findings();
  if (order.version === 'DEVEL')
    findings.warnings.push(
      'os_distro and os_version name no release, so the kickstart is checked as for the newest Fedora.',
    );
  const payload = await findPayload(call, order, token, findings);
  const files = await findInstaller(call, order, payload, findings);
  const kickstart = await makeKickstart(call, { order, payload, token, preview }, findings);
  const { problems, warnings } = findings;
  const found = { problems, warnings, version: order.version, kickstart, image: payload.cached ?? null };
  if (!files || kickstart === undefined || problems.length > 0) return { ...found, installer: undefined };
  const installer: Installer = {
    ...files,
    token: vault.seal(token),
    params: kernelParamsOf(node, kit.settings),
    kickstart: vault.seal(kickstart),
    relayed: {
      ...(files.relayed && { stage2: vault.seal(files.relayed) }),
      ...(payload.relayed && { image: vault.seal(payload.relayed) }),
    },
    fetched: [],
  };
  return { ...found, installer };
}
