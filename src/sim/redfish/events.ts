/** The event log, and subscriptions. Those are kept and listed, but nothing is ever sent to their destinations. */
import * as z from 'zod';
import type { JsonObject } from '../../model/json.ts';
import type { Health } from '../../model/node.ts';
import type { Context } from './context.ts';
import { accept, HEALTHY, ROOT } from './tree.ts';

export class EventLog {
  /** To the collection of log services. */
  readonly link: JsonObject;
  readonly #context: Context;
  readonly #entries: string;
  #count = 0;

  constructor(context: Context, owner: string) {
    const { tree, personality } = context;
    const path = `${owner}/LogServices/${personality.log.id}`;
    this.#context = context;
    this.#entries = `${path}/Entries`;
    tree.fixed(path, 'LogService.v1_2_0', {
      LogEntryType: 'SEL',
      ServiceEnabled: true,
      // Unlike other collections, this one holds its members whole.
      Entries: tree.add(this.#entries, { type: 'LogEntryCollection', get: () => ({ Members: this.entries }) }),
      Actions: tree.action(path, 'LogService.ClearLog', () => tree.empty(this.#entries)),
    });
    this.link = tree.collection(`${owner}/LogServices`, 'LogService');
    this.add('The log was cleared.');
  }

  get entries(): JsonObject[] {
    const { tree } = this.#context;
    return tree.below(this.#entries).map((path) => tree.render(path) ?? {});
  }

  add(Message: string, Severity: Health = 'OK'): void {
    const entry = { EntryType: 'SEL', Created: new Date().toISOString(), Message, Severity };
    this.#context.tree.fixed(`${this.#entries}/${++this.#count}`, 'LogEntry.v1_8_0', entry);
  }
}

const subscription = z.object({
  Destination: z.url(),
  Protocol: z.literal('Redfish'),
  Context: z.string().default(''),
  EventTypes: z.array(z.string()).default(['Alert']),
});

export function addEventService({ tree }: Context): JsonObject {
  const path = `${ROOT}/EventService`;
  let count = 0;
  const Subscriptions = tree.collection(`${path}/Subscriptions`, 'EventDestination', {
    post({ body }) {
      const kept = accept(subscription, body);
      const location = `${path}/Subscriptions/${++count}`;
      tree.add(location, { type: 'EventDestination.v1_7_0', get: () => kept, delete: () => tree.remove(location) });
      return { status: 201, headers: { location }, body: tree.render(location) };
    },
  });
  return tree.fixed(path, 'EventService.v1_5_0', {
    ServiceEnabled: true,
    Status: HEALTHY,
    EventTypesForSubscription: ['Alert'],
    Subscriptions,
    Actions: {},
  });
}
