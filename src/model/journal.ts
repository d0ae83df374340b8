import type { JsonObject } from './json.ts';

/** Something that happened to a machine. */
export interface Note {
  readonly kind:
    | 'state'
    | 'step'
    | 'maintenance'
    | 'allocation'
    | 'monitoring'
    | 'network'
    | 'bmc'
    | 'agent'
    | 'dhcp'
    | 'tftp'
    | 'http';
  readonly message: string;
  /** `info` unless stated. */
  readonly severity?: 'info' | 'warning' | 'error';
  readonly detail?: JsonObject;
}

/** A note in its place on a machine's timeline. */
export interface JournalEntry extends Required<Note> {
  readonly id: number;
  readonly node_uuid: string;
  /** Milliseconds since the epoch. */
  readonly at: number;
}
