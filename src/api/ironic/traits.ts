import * as z from 'zod';
import { printable } from '../../model/json.ts';
import { parse } from '../../model/parse.ts';
import { notFound } from '../../model/problem.ts';
import { trait } from '../../model/traits.ts';
import type { Tx } from '../../store/engine.ts';
import type { Route } from '../route.ts';
import { readRoute, writeRoute } from './records.ts';
import type { Resource } from './resource.ts';

interface Traits<T> {
  readonly since: number;
  /** What earlier microversions answer to a GET and to a PUT, if not 404. */
  readonly before?: { readonly read: 'wrong-version'; readonly write: 'wrong-method' };
  readonly rules: { readonly list: string; readonly set: string; readonly delete: string };
  /** Removing a trait that is not there succeeds. */
  readonly forgiving?: boolean;
  save(tx: Tx, record: T, traits: readonly string[]): Promise<unknown>;
}

const traitList = z.strictObject({ traits: z.array(trait) });

/** The routes for the traits of a resource that has them. */
export function traitRoutes<T extends { readonly traits: readonly string[] }>(
  resource: Resource<T>,
  { since, before, rules, forgiving, save }: Traits<T>,
): Route[] {
  const { singular, path } = resource;
  const writing = { since, before: before?.write };
  return [
    readRoute(resource, {
      method: 'GET',
      path: '/traits',
      summary: `List a ${singular}'s traits`,
      since,
      before: before?.read,
      rule: rules.list,
      answer: () => traitList,
      handle: ({ traits }) => ({ body: { traits } }),
    }),
    writeRoute(resource, {
      ...writing,
      method: 'PUT',
      path: '/traits',
      summary: `Replace a ${singular}'s traits`,
      rule: rules.set,
      body: traitList,
      write: (tx, record, { body }) => save(tx, record, body.traits),
    }),
    writeRoute(resource, {
      since,
      method: 'DELETE',
      path: '/traits',
      summary: `Remove all of a ${singular}'s traits`,
      rule: rules.delete,
      write: (tx, record) => save(tx, record, []),
    }),
    writeRoute(resource, {
      ...writing,
      method: 'PUT',
      path: '/traits/:trait',
      summary: `Give a ${singular} a trait`,
      rule: rules.set,
      body: z.strictObject({}),
      location: ({ param }) => `/v1/${path}/${param(singular)}/traits/${param('trait')}`,
      write: (tx, record, { param }) => save(tx, record, [...record.traits, parse(trait, param('trait'), 'The trait')]),
    }),
    writeRoute(resource, {
      since,
      method: 'DELETE',
      path: '/traits/:trait',
      summary: `Take a trait from a ${singular}`,
      rule: rules.delete,
      write(tx, record, { param }): Promise<unknown> {
        const unwanted = param('trait');
        if (!forgiving && !record.traits.includes(unwanted))
          throw notFound(`The ${singular} does not have the trait ${printable(unwanted, 255)}.`);
        return save(
          tx,
          record,
          record.traits.filter((each) => each !== unwanted),
        );
      },
    }),
  ];
}
