import { createHash } from 'node:crypto';
import { invalid, messageOf } from '../model/problem.ts';
import { download, showUrl } from '../protocols/http.ts';

/** Downloads an image only to hash it. That guards the way to the disk, though not the source. */
export async function hashImage(url: string): Promise<string> {
  const hash = createHash('sha256');
  try {
    const response = await download(url, { timeoutMs: 60_000 });
    if (response.statusCode !== 200) response.destroy(new Error(`HTTP ${response.statusCode}`));
    for await (const chunk of response) hash.update(chunk);
  } catch (error) {
    throw invalid(
      `Cannot download ${showUrl(url)} to hash it (${messageOf(error)}). Check the URL, or give --checksum.`,
    );
  }
  return hash.digest('hex');
}
