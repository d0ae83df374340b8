import * as z from 'zod';
import { parseChecksum } from '../../model/checksum.ts';
import type { GlanceImage } from '../../model/glance.ts';
import { FILE_KEYS } from '../../model/glance.ts';
import { printable } from '../../model/json.ts';
import { invalid } from '../../model/problem.ts';
import { parseUuid, uuidText } from '../../model/uuid.ts';
import { bodyOf } from './exchange.ts';
import type { Session } from './session.ts';

const words = z.string().nullish();
const record = z.looseObject({
  id: uuidText,
  name: words,
  status: z.string(),
  visibility: z.string(),
  owner: words,
  disk_format: words,
  checksum: words,
  os_hash_algo: words,
  os_hash_value: words,
});
type Listed = z.infer<typeof record>;
const page = z
  .object({ images: z.array(record), next: words })
  .transform(({ images, next }) => ({ items: images, more: Boolean(next) }));

const { image: _, ...OTHER_FILES } = FILE_KEYS;
const PROPERTIES = [...Object.values(OTHER_FILES).flat(), 'img_type', 'os_distro', 'os_version'];

/** Who asks. `null` is the system, which may have whatever our own login sees. */
interface Asker {
  readonly project: string | null;
  readonly signal?: AbortSignal | undefined;
}

/** Our login usually sees every project's images, so Glance's own rule is applied here. */
async function isVisible(
  glance: Session,
  image: Listed,
  { project, signal }: Asker,
  byName: boolean,
): Promise<boolean> {
  if (project === null || image.owner === project || ['public', 'community'].includes(image.visibility)) return true;
  // Nova deploys its users' private images from the service project.
  if (project === (await glance.projectId())) return true;
  if (image.visibility !== 'shared') return false;
  const answer = await glance.request(`/images/${image.id}/members/${encodeURIComponent(project)}`, { signal });
  if (answer.status === 404) return false;
  // Anyone can offer an image under any name, so a name fits only once the offer is accepted.
  return bodyOf(z.object({ status: z.string() }), answer).status === 'accepted' || !byName;
}

async function candidates(glance: Session, reference: string, signal?: AbortSignal): Promise<Listed[]> {
  const id = parseUuid(reference);
  if (id) {
    const answer = await glance.request(`/images/${id}`, { signal });
    return answer.status === 404 ? [] : [bodyOf(record, answer)];
  }
  // Without the operator, Glance would take what comes before a colon for one.
  const listed = await glance.list('/images', new URLSearchParams({ name: `eq:${reference}` }), page, signal);
  return listed.filter(({ name }) => name === reference);
}

/** The one active image of a UUID or name. One that the asker may not see is as good as absent. */
export async function findImage(glance: Session, reference: string, asker: Asker): Promise<GlanceImage> {
  const shown = `"${printable(reference, 255)}"`;
  const visible: Listed[] = [];
  for (const each of reference.length > 255 ? [] : await candidates(glance, reference, asker.signal))
    if (await isVisible(glance, each, asker, !parseUuid(reference))) visible.push(each);
  const [image, other] = visible;
  if (!image)
    throw invalid(`Glance has no image ${shown}${asker.project ? ` that the project ${asker.project} may use` : ''}.`);
  if (other) throw invalid(`Glance has ${visible.length} images named ${shown}. Give the UUID of one.`);
  if (image.status !== 'active') throw invalid(`The image ${shown} is ${image.status} in Glance, and not active.`);

  const { id, os_hash_algo, os_hash_value, checksum } = image;
  const [digest, algorithm] = os_hash_value ? [os_hash_value, os_hash_algo] : [checksum, 'md5'];
  return {
    id,
    url: `${await glance.endpoint()}/images/${id}/file`,
    checksum: digest ? parseChecksum(digest, algorithm) : null,
    format: image.disk_format ?? null,
    properties: Object.fromEntries(
      PROPERTIES.flatMap((key) => (typeof image[key] === 'string' ? [[key, image[key]]] : [])),
    ),
  };
}
