/** A moment as Ironic writes it: `2026-12-25T10:20:46.413000+00:00`. These sort as text. */
export type Timestamp = string;

export const timestamp = (ms: number): Timestamp => `${new Date(ms).toISOString().slice(0, -1)}000+00:00`;

export function formatDuration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  return ms < 120_000 ? `${Number((ms / 1000).toFixed(1))} s` : `${Math.round(ms / 60_000)} min`;
}
