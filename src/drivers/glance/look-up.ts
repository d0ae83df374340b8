/** Asking Glance about a node's files, on behalf of whoever wants it deployed. */
import { plan } from '../../conductor/step.ts';
import { Cloud } from '../../integrations/openstack/cloud.ts';
import { findImage } from '../../integrations/openstack/glance.ts';
import type { Access } from '../../model/access.ts';
import type { Actor } from '../../model/caller.ts';
import type { GlanceFiles } from '../../model/glance.ts';
import { FILE_KEYS, referenceFor } from '../../model/glance.ts';
import { invalid, Problem } from '../../model/problem.ts';
import type { Outcome, PlannedStep } from '../../model/step.ts';
import type { Call, DriverStep, Kit } from '../interfaces.ts';
import { filesOf, needsGlance, resolvedInfo } from './resolved.ts';

/** No proxy of the node's: its owner could name one of their own, and read our token there. */
export function glanceAccess(kit: Kit, url: string): Access {
  const glance = kit.shared(Cloud).session('glance');
  const credentials = async (refused?: string) => ({ token: await glance.token(refused), tls: await glance.tls() });
  return { service: { name: 'Glance', origin: new URL(url).origin, credentials } };
}

/** The node as it would be after the look-up. `project` decides which images there are. */
export async function lookedUp(call: Call, project: string | null): Promise<Call> {
  const { kit, node, signal } = call;
  let glance: GlanceFiles | null = null;
  for (const file of needsGlance(call) ? filesOf(node) : []) {
    const reference = referenceFor(resolvedInfo({ ...node, glance }), file);
    if (!reference) continue;
    const image = await findImage(kit.shared(Cloud).session('glance'), reference, { project, signal }).catch(
      (error: unknown) => {
        const isRefusal = error instanceof Problem && error.kind === 'invalid';
        throw isRefusal ? invalid(`${FILE_KEYS[file][0]}: ${error.message}`) : error;
      },
    );
    if (!image.checksum && (file === 'kernel' || file === 'ramdisk'))
      throw invalid(`${file}: Glance has no checksum of the image ${image.id}.`);
    glance = Object.assign({}, glance, { [file]: { ...image, reference } });
  }
  return { ...call, node: { ...node, glance } };
}

export const lookUpImages: DriverStep<{ project: string | null }> = {
  name: 'glance.look_up',
  onCrash: 'repeat',
  async run({ node, args, signal, note }, kit): Promise<Outcome<never>> {
    const { glance } = (await lookedUp({ kit, node, signal }, args.project)).node;
    for (const [file, { id }] of Object.entries(glance ?? {}))
      note({ kind: 'step', message: `The ${file} is ${id} in Glance` });
    return { kind: 'done', change: { glance } };
  },
};

/** Also after a deploy from Glance, so that what one caller was allowed does not pass to the next. */
export function lookUpSteps(call: Call, actor: Actor | null): PlannedStep[] {
  const { node } = call;
  const project = actor ? actor.project : (node.lessee ?? node.owner);
  return needsGlance(call) || node.glance ? [plan(lookUpImages, { project }, { title: 'Ask Glance' })] : [];
}
