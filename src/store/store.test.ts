import { EventEmitter, once } from 'node:events';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { emptyDatabase, testStore } from '../../test/support/database.ts';
import { aNode } from '../../test/support/records.ts';
import { pruneJournal, readJournal, record, recordAlone } from './journal.ts';
import { readMeta, writeMeta } from './meta.ts';
import { FORMAT_VERSION } from './migrations.ts';
import { openStore } from './open.ts';
import { nodes } from './tables.ts';

const insert = (store, ...records) =>
  store.write(async (tx) => {
    for (const node of records) await nodes.insert(tx, node);
  });
const names = async (store, where?, page?) => (await nodes.list(store.read, where, page)).map(({ name }) => name);

describe('writing', () => {
  test('what was acknowledged is there after reopening', async () => {
    const location = await emptyDatabase();
    const first = await testStore(location);
    const node = aNode({ name: 'né 😀', extra: { deep: [1, { a: null }] } });
    await insert(first, node);
    await first.close();
    expect(await nodes.get((await testStore(location)).read, node.uuid)).toEqual(node);
  });

  test('a unit that throws changes nothing, and takes none of its neighbours with it', async () => {
    const store = await testStore();
    const effects = [];
    const results = await Promise.allSettled(
      ['a', 'b', 'c'].map((name) =>
        store.write(async (tx) => {
          await nodes.insert(tx, aNode({ name }));
          tx.afterCommit(() => effects.push(name));
          if (name === 'b') throw new Error('no');
        }),
      ),
    );
    expect(results.map(({ status }) => status)).toEqual(['fulfilled', 'rejected', 'fulfilled']);
    expect((await names(store)).sort()).toEqual(['a', 'c']);
    await expect.poll(() => effects.sort()).toEqual(['a', 'c']);
  });

  test('readers do not see a unit until it has committed', async () => {
    const store = await testStore();
    const seen = await store.write(async (tx) => {
      await nodes.insert(tx, aNode());
      return { inside: await nodes.count(tx), outside: await nodes.count(store.read) };
    });
    expect(seen).toEqual({ inside: 1, outside: 0 });
    expect(await nodes.count(store.read)).toBe(1);
  });

  test('concurrent read-modify-writes lose no update', async () => {
    const store = await testStore();
    const { uuid } = await insert(store, aNode({ extra: { n: 0 } })).then(() => nodes.find(store.read, {}));
    const increment = async (tx) => {
      const node = await nodes.require(tx, uuid);
      await nodes.update(tx, node, { ...node, extra: { n: node.extra.n + 1 } });
    };
    await Promise.all(Array.from({ length: 300 }, () => store.write(increment)));
    expect((await nodes.get(store.read, uuid)).extra).toEqual({ n: 300 });
  });

  test('of two units that want one name, exactly one gets it', async () => {
    const store = await testStore();
    const results = await Promise.allSettled([1, 2].map(() => insert(store, aNode({ name: 'twin' }))));
    expect(results.flatMap(({ reason }) => reason ?? [])).toMatchObject([
      { kind: 'conflict', message: 'A node with name twin already exists.' },
    ]);
  });

  test('a nested write throws, and a transaction is useless after its unit', async () => {
    const store = await testStore();
    await expect(store.write(() => store.write(async () => {}))).rejects.toThrow('cannot start inside another');
    const leaked = await store.write(async (tx) => tx);
    await expect(nodes.count(leaked)).rejects.toThrow('has ended');
  });

  test('a unit that awaits something else does not hold up the others', async () => {
    const store = await testStore();
    const gate = new EventEmitter();
    const opened = once(gate, 'open');
    const slow = store.write(() => opened).catch(() => {});
    await insert(store, aNode({ name: 'quick' }));
    expect(await names(store)).toEqual(['quick']);
    gate.emit('open');
    await slow;
  });
});

describe('tables', () => {
  test('a field that a stored record lacks gets its default, and one that is unknown survives an update', async () => {
    const store = await testStore();
    const { traits: _, ...old } = aNode({ from_a_later_release: 7 });
    await insert(store, old);
    await store.write(async (tx) => {
      const node = await nodes.require(tx, old.uuid);
      await nodes.update(tx, node, { ...node, name: 'renamed' });
    });
    expect(await nodes.find(store.read, { name: 'renamed' })).toMatchObject({ traits: [], from_a_later_release: 7 });
  });

  test('conditions work on columns and on other fields, and treat text as text', async () => {
    const store = await testStore();
    await insert(
      store,
      aNode({ name: 'a', maintenance: true, description: '100% Ready' }),
      aNode({ name: 'b', owner: "o'; --", description: '1000 ready' }),
      aNode({ name: 'c' }),
    );
    expect(await names(store, { maintenance: true })).toEqual(['a']);
    expect(await names(store, { owner: "o'; --" })).toEqual(['b']);
    expect(await names(store, { owner: null, name: undefined })).toEqual(['a', 'c']);
    expect(await names(store, { description: { not: null } })).toEqual(['a', 'b']);
    expect(await names(store, { description: { contains: '0% r' } })).toEqual(['a']);
    expect(await names(store, { name: { oneOf: ['c', 'a', 'z'] } })).toEqual(['a', 'c']);
    expect(await names(store, { name: { oneOf: [] } })).toEqual([]);
  });

  test("text that PostgreSQL cannot read back, such as a BMC's NUL padding, breaks no query", async () => {
    const store = await testStore();
    await insert(store, aNode({ properties: { vendor: 'Dell\0', half: '\ud83d', kept: '\\u0000 \x01 😀' } }));
    expect(await nodes.list(store.read, { reservation: null })).toMatchObject([
      { properties: { vendor: 'Dell\ufffd', half: '\ufffd', kept: '\\u0000 \x01 😀' } },
    ]);
  });

  test('paging returns each record once and in order, whatever the sort, ties and nulls', async () => {
    const store = await testStore();
    const values = [null, 'x', 'y', null, 'x', 'a', 'y', 'y', null, 'b', 'a'];
    await insert(
      store,
      ...values.map((value, at) =>
        aNode({ name: `n${at}`, owner: value, description: value, protected: value === 'y' }),
      ),
    );
    const sorts = fc.constantFrom(undefined, 'owner', 'description', 'protected');
    const property = fc.asyncProperty(
      sorts,
      fc.boolean(),
      fc.integer({ min: 1, max: 5 }),
      async (sortBy, descending, limit) => {
        const paged = [];
        for (let page = [undefined]; page.length > 0; paged.push(...page)) {
          page = await nodes.list(store.read, {}, { sortBy, descending, limit, after: paged.at(-1)?.uuid });
        }
        const key = (node) => String(node[sortBy] ?? '');
        const ascending = (await nodes.list(store.read)).sort((a, b) => key(a).localeCompare(key(b)));
        expect(paged).toEqual(descending ? ascending.reverse() : ascending);
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 40 });
  });
});

describe('the journal', () => {
  test('it keeps the latest entries of each node', async () => {
    const store = await testStore();
    const [busy, quiet] = [aNode(), aNode()];
    await insert(store, busy, quiet);
    const notes = (count) => Array.from({ length: count }, (_, at) => ({ kind: 'step', message: String(at) }));
    await store.write(async (tx) => {
      await record(tx, quiet.uuid, ...notes(2));
      await record(tx, busy.uuid, ...notes(10));
    });
    await pruneJournal(store, 3, 0);
    const messages = async (node) => (await readJournal(store.read, node.uuid, 100)).map(({ message }) => message);
    expect([await messages(busy), await messages(quiet)]).toEqual([
      ['7', '8', '9'],
      ['0', '1'],
    ]);
  });

  test("it holds no control characters or URLs' passwords, and drops notes on nodes that have gone", async () => {
    const store = await testStore();
    const node = aNode();
    await insert(store, node);
    await recordAlone(store, node.uuid, { kind: 'agent', message: 'got \x1b[2J\0 http://me:hunter2@host/x' });
    await recordAlone(store, aNode().uuid, { kind: 'agent', message: 'late' });
    expect(await readJournal(store.read, node.uuid, 10)).toMatchObject([
      { message: 'got  [2J  http://me:******@host/x' },
    ]);
  });
});

test('a database from a later release is refused untouched', async () => {
  const location = await emptyDatabase();
  const store = await testStore(location);
  expect(await readMeta(store.read, 'format')).toBe(String(FORMAT_VERSION));
  await store.write((tx) => writeMeta(tx, 'format', '999'));
  await store.close();
  for (const _ of [1, 2]) await expect(openStore(location)).rejects.toThrow('has format 999');
});
