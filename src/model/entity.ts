import type { Timestamp } from './time.ts';
import { timestamp } from './time.ts';
import { newUuid } from './uuid.ts';

/** What every resource of Ironic's API has. */
export interface Entity {
  readonly uuid: string;
  readonly created_at: Timestamp;
  readonly updated_at: Timestamp | null;
}

/** A new record's own fields. A client may have chosen its UUID. */
export const newEntity = ({ uuid }: { readonly uuid?: string | undefined } = {}): Entity => ({
  uuid: uuid ?? newUuid(),
  created_at: timestamp(Date.now()),
  updated_at: null,
});
