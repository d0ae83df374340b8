import type { Extract } from 'tar-stream';

type Entry = Extract extends AsyncIterable<infer Each> ? Each : never;

/** The library never ends an entry whose size it cannot read, nor a folder that claims one. */
export async function* entriesOf(archive: Extract): AsyncGenerator<Entry> {
  for await (const entry of archive) {
    if (!Number.isSafeInteger(entry.header.size)) throw new Error('an entry has no size');
    if (entry.header.type === 'directory') entry.header.size = 0;
    yield entry;
  }
}
