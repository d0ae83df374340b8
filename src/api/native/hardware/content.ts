/** Profiles, tasks, parameters and releases. Tasks run as root and parameters steer them, so only administrators write. */
import * as z from 'zod';
import { libraryOf, reviseLibrary } from '../../../hardware/content.ts';
import { KINDS } from '../../../model/hardware/content.ts';
import { withItems, without } from '../../../model/hardware/revision.ts';
import { contentName } from '../../../model/hardware/schemas.ts';
import { printable } from '../../../model/json.ts';
import { jsonObject, jsonValue, parse } from '../../../model/parse.ts';
import { notFound } from '../../../model/problem.ts';
import { MiB } from '../../../model/size.ts';
import type { Reply, Route } from '../../route.ts';
import { route } from '../../route.ts';

const PATH = '/api/hardware/content';
const revised = (): z.ZodType =>
  z.object({ created: z.array(z.string()), updated: z.array(z.string()), deleted: z.array(z.string()) });

export const CONTENT_ROUTES: readonly Route[] = [
  route({
    method: 'GET',
    path: PATH,
    summary: 'List profiles, tasks, parameters and firmware releases',
    rule: 'rackwake:hardware:get',
    answer: () =>
      z.object({
        items: z.array(
          z.object({
            kind: z.enum(KINDS),
            name: z.string(),
            description: z.string().nullable(),
            pack: z.string().nullable(),
          }),
        ),
      }),
    async handle({ services }): Promise<Reply> {
      const { entries } = await libraryOf(services.store.read, services);
      const items = entries.map(({ item: { kind, name, description = null }, pack }) => ({
        kind,
        name,
        description,
        pack,
      }));
      return { body: { items } };
    },
  }),

  route({
    method: 'POST',
    path: PATH,
    summary: 'Add or replace items, or a whole pack',
    rule: 'rackwake:hardware:define',
    extraBytes: 7 * MiB,
    body: z.strictObject({ items: z.array(jsonValue).min(1).max(2000), pack: contentName.nullable().default(null) }),
    answer: revised,
    handle: async ({ services, body: { items, pack }, write }) => ({
      body: await write(
        (tx) => reviseLibrary(tx, services, (library) => withItems(library, items, pack)),
        (changes) => ({
          kind: 'hardware_content',
          id: pack ? `pack ${pack}` : Object.values(changes).flat().join(', '),
        }),
      ),
    }),
  }),

  route({
    method: 'GET',
    path: `${PATH}/:kind/:name`,
    summary: 'Show an item, with its secrets masked',
    // A script may hold a secret that no mask can find.
    rule: 'rackwake:hardware:define',
    answer: () => jsonObject,
    async handle({ services, param }): Promise<Reply> {
      const kind = parse(z.enum(KINDS), param('kind'), 'kind');
      const library = await libraryOf(services.store.read, services);
      const item = library.find(kind, param('name'));
      if (!item) throw notFound(library.missing(kind, param('name')).join() || 'That task is built in.');
      return { body: library.shown(item) };
    },
  }),

  route({
    method: 'DELETE',
    path: `${PATH}/:kind/:name`,
    summary: 'Delete an item, or with the kind `pack` all of a pack',
    rule: 'rackwake:hardware:define',
    answer: revised,
    async handle({ services, param, write }): Promise<Reply> {
      const [kind, name] = [parse(z.enum([...KINDS, 'pack']), param('kind'), 'kind'), param('name')];
      const body = await write(
        async (tx) => {
          const changes = await reviseLibrary(tx, services, (library) =>
            without(library, ({ item, pack }) =>
              kind === 'pack' ? pack === name : item.kind === kind && item.name === name,
            ),
          );
          if (changes.deleted.length === 0) throw notFound(`There is no ${kind} ${printable(name, 200)}.`);
          return changes;
        },
        () => ({ kind: 'hardware_content', id: `${kind} ${name}` }),
      );
      return { body };
    },
  }),
];
