import type { ApiJournalEntry } from '../../client/api.ts';
import { call } from './session.ts';

export type FleetEvent = { readonly id: number; readonly kind: string; readonly node_uuid: string | null } & (
  | ({ readonly type: 'journal' } & Pick<ApiJournalEntry, 'at' | 'severity' | 'message'>)
  | { readonly type: 'change' }
);

/** Resolves once the stream is open. EventSource cannot send a login, so this reads the same format by itself. */
export async function openEvents(signal: AbortSignal): Promise<AsyncGenerator<FleetEvent[]>> {
  const { ok, body } = await call('/api/events', { headers: { accept: 'text/event-stream' }, signal });
  if (!ok || !body) throw new Error('The event stream was refused.');
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  return (async function* (): AsyncGenerator<FleetEvent[]> {
    let rest = '';
    for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
      const blocks = (rest + piece.value).split('\n\n');
      rest = blocks.pop() ?? '';
      yield blocks.flatMap((block) => /^id: \d+\ndata: (.*)$/s.exec(block)?.[1] ?? []).map((text) => JSON.parse(text));
    }
  })();
}
