import { EventEmitter, once } from 'node:events';
import { describe, expect, onTestFinished, test } from 'vitest';
import { testStore } from '../../test/support/database.ts';
import { aNode } from '../../test/support/records.ts';
import { unavailable } from '../model/problem.ts';
import { DONE } from '../model/step.ts';
import { createLog } from '../platform/log.ts';
import { readJournal } from '../store/journal.ts';
import { writeMeta } from '../store/meta.ts';
import { nodes, runs } from '../store/tables.ts';
import { Cluster } from './cluster.ts';
import { Conductor } from './conductor.ts';

const planned = (...names) => names.map((name) => ({ name, args: {} }));
const WAIT = { kind: 'wait', reason: 'the machine' };

/** `behaviours` maps each step's name to what it does. A name that ends in "?" is not safe to repeat. */
async function bench(behaviours, { timeoutMs = 60_000, leaseMs = 60_000 } = {}) {
  const store = await testStore();
  const calls = [];
  const { uuid } = await store.write(async (tx) => {
    const node = aNode({ provision_state: 'available', agent: { id: 'this boot' } });
    await nodes.insert(tx, node);
    return node;
  });
  const steps = Object.entries(behaviours).map(([name, behaviour]) => ({
    name,
    onCrash: name.endsWith('?') ? 'ask' : 'repeat',
    async run(context) {
      calls.push(name);
      return behaviour(context);
    },
  }));
  const startConductor = async (hostname, through = store) => {
    const log = createLog('silent');
    const cluster = await Cluster.open({ store: through, log, leaseMs });
    const conductor = new Conductor({ store: through, log, cluster, steps, timeoutMs: () => timeoutMs });
    onTestFinished(() => conductor.stop());
    await cluster.join({ hostname, group: null, drivers: ['fake-hardware'], url: '' });
    return conductor;
  };
  const node = () => nodes.get(store.read, uuid);
  const withNode = (work) => store.write(async (tx) => work(tx, await nodes.require(tx, uuid)));
  return {
    store,
    calls,
    node,
    withNode,
    startConductor,
    deploy: (conductor, workflow) =>
      withNode((tx, node) => conductor.order(tx, node, { event: 'deploy', workflow: { finish: 'done', ...workflow } })),
    beat: (conductor, session = 'this boot') =>
      withNode((tx, node) => conductor.deliver(tx, node, { kind: 'heartbeat', session })),
    reaches: (state) => expect.poll(async () => (await node()).provision_state).toBe(state),
    journal: async () =>
      (await readJournal(store.read, uuid, 100)).map(({ message }) => message.replace(/in [\d.]+ m?s/, 'in …')),
  };
}

/** A step that stops in its middle, the first time, until it is let go. */
function pausing(outcome = () => DONE) {
  const events = new EventEmitter();
  const entered = once(events, 'entered');
  let first = true;
  return {
    entered,
    release: () => events.emit('release'),
    async step(context) {
      const pause = first;
      first = false;
      if (pause) await Promise.all([once(events, 'release'), events.emit('entered')]);
      return outcome(context, pause);
    },
  };
}

/** The store as a process sees it that can lose its connection. */
function unreliable(store) {
  const view = {
    down: false,
    read: store.read,
    write: (unit) => (view.down ? Promise.reject(unavailable('down', 1)) : store.write(unit)),
  };
  return view;
}

describe('a run', () => {
  test('does its steps in order, and journals each with the transitions', async () => {
    const b = await bench({
      a: () => ({ kind: 'done', change: { power_state: 'power on' }, insert: planned('c') }),
      b: () => DONE,
      c: () => DONE,
    });
    await b.deploy(await b.startConductor('one'), { steps: planned('a', 'b') });
    await b.reaches('active');
    expect(await b.node()).toMatchObject({
      power_state: 'power on',
      reservation: null,
      target_provision_state: null,
      agent: null,
    });
    expect(await b.journal()).toEqual([
      'available → deploying',
      'a: done in …',
      'c: done in …',
      'b: done in …',
      'deploying → active',
    ]);
    expect(await runs.count(b.store.read)).toBe(0);
  });

  test('holds the node while a step executes, and nothing while it waits', async () => {
    const gate = pausing(({ callbacks }) => (callbacks.length > 0 ? DONE : WAIT));
    const b = await bench({ a: gate.step });
    const conductor = await b.startConductor('one');
    await b.deploy(conductor, { steps: [{ name: 'a', args: {}, view: { step: 'a' } }] });
    await gate.entered;
    expect(await b.node()).toMatchObject({
      provision_state: 'deploying',
      reservation: 'one',
      deploy_step: { step: 'a' },
    });
    gate.release();
    await b.reaches('wait call-back');
    expect(await b.node()).toMatchObject({ reservation: null, target_provision_state: 'active' });
    expect(await runs.list(b.store.read)).toMatchObject([{ owner: null }]);
    await b.beat(conductor);
    await b.reaches('active');
  });

  test('loses no call-back that comes while its step executes', async () => {
    const gate = pausing(({ callbacks }) => (callbacks.length > 0 ? DONE : WAIT));
    const b = await bench({ a: gate.step });
    const conductor = await b.startConductor('one');
    await b.deploy(conductor, { steps: planned('a') });
    await gate.entered;
    await b.beat(conductor);
    gate.release();
    await b.reaches('active');
    expect(b.calls).toEqual(['a', 'a']);
  });

  test('shows a step no call-back from an earlier boot', async () => {
    const seen = [];
    const b = await bench({ a: ({ callbacks }) => seen.push(callbacks.length) && WAIT });
    const conductor = await b.startConductor('one');
    await b.deploy(conductor, { steps: planned('a') });
    await b.reaches('wait call-back');
    await b.beat(conductor, 'an earlier boot');
    await expect.poll(() => seen).toEqual([0, 0]);
  });

  test('keeps what a step remembers across waits and reboots', async () => {
    const outcomes = [
      { kind: 'again', memory: 1 },
      { ...WAIT, pollMs: 1, memory: 2 },
      { kind: 'reboot', resume: 'again', memory: 3 },
      { kind: 'reboot', resume: 'next' },
    ];
    const b = await bench({ a: ({ memory = 0 }) => outcomes[memory], boot: () => DONE, b: () => DONE });
    await b.deploy(await b.startConductor('one'), { steps: planned('a', 'b'), reboot: planned('boot') });
    await b.reaches('active');
    expect(b.calls).toEqual(['a', 'a', 'a', 'boot', 'a', 'boot', 'b']);
  });

  test('reports its first failure, after all of the cleanup', async () => {
    const b = await bench({
      a: () => Promise.reject(new Error('Boom.')),
      b: () => DONE,
      c: () => ({ kind: 'failed', error: 'Also.' }),
      d: () => DONE,
    });
    await b.deploy(await b.startConductor('one'), { steps: planned('a', 'b'), cleanup: planned('c', 'd') });
    await b.reaches('deploy failed');
    expect(await b.node()).toMatchObject({ last_error: 'a failed: Boom.', reservation: null });
    expect(b.calls).toEqual(['a', 'c', 'd']);
  });

  test('times out, saying what it waited for, however often it polls', async () => {
    const b = await bench({ a: () => ({ ...WAIT, pollMs: 1 }) }, { timeoutMs: 600 });
    await b.deploy(await b.startConductor('one'), { steps: planned('a') });
    await b.reaches('deploy failed');
    expect((await b.node()).last_error).toBe('a failed: Timed out after 600 ms waiting for the machine.');
    expect((await b.journal()).filter((line) => line.startsWith('Waiting'))).toHaveLength(1);
  });

  test('fails on a step that this release does not have, or an outcome that cannot be stored', async () => {
    const b = await bench({ clash: () => ({ kind: 'done', change: { name: 'taken' } }) });
    await b.store.write((tx) => nodes.insert(tx, aNode({ name: 'taken' })));
    const conductor = await b.startConductor('one');
    for (const [step, error] of [
      ['gone', 'no such step'],
      ['clash', 'already exists'],
    ]) {
      await b.deploy(conductor, { steps: planned(step) });
      await b.reaches('deploy failed');
      expect((await b.node()).last_error).toContain(error);
    }
  });

  test('stands back while a power action has the node', async () => {
    const power = pausing();
    const b = await bench({
      a: ({ callbacks }) => (callbacks.length > 0 ? DONE : WAIT),
      power: power.step,
      after: () => DONE,
    });
    const conductor = await b.startConductor('one');
    await b.deploy(conductor, { steps: planned('a') });
    await b.reaches('wait call-back');
    await b.withNode((tx, node) =>
      conductor.order(tx, node, { workflow: { steps: planned('power', 'after'), finish: null } }),
    );
    await power.entered;
    await b.beat(conductor);
    await expect
      .poll(async () => (await runs.find(b.store.read, { lane: 'provision' })).wake_at > Date.now())
      .toBe(true);
    power.release();
    await b.reaches('active');
    expect(b.calls).toEqual(['a', 'power', 'after', 'a']);
  });
});

describe('a deploy in the middle of a step that is not abortable', () => {
  /** `outcomes` are what that step returns, call by call. It is waiting, or its reboot is, when this resolves. */
  async function flashing(outcomes, part = 'firmware') {
    const b = await bench({
      flash: ({ memory = 0 }) => ({ memory: memory + 1, ...outcomes[memory] }),
      boot: ({ callbacks }) => (callbacks.length > 0 ? DONE : WAIT),
      next: () => DONE,
      off: () => DONE,
    });
    const conductor = await b.startConductor('one');
    const flash = { name: 'flash', args: {}, view: { interface: part, step: 'flash', abortable: false } };
    await b.deploy(conductor, { steps: [flash, ...planned('next')], reboot: planned('boot'), cleanup: planned('off') });
    await b.reaches('wait call-back');
    const ended = async () => {
      await expect.poll(() => runs.count(b.store.read)).toBe(0);
      return b.node();
    };
    return { ...b, conductor, ended, abort: () => b.withNode((tx, node) => conductor.abort(tx, node, null)) };
  }
  const ABORTED = 'Aborted by request at the step firmware.flash.';

  test.each([
    ['waits', [WAIT, { kind: 'again' }, DONE], ['flash', 'flash', 'flash', 'off'], ABORTED],
    ['is rebooting', [{ kind: 'reboot', resume: 'again' }, DONE], ['flash', 'boot', 'boot', 'flash', 'off'], ABORTED],
    ['ends with a reboot', [WAIT, { kind: 'reboot', resume: 'next' }], ['flash', 'flash', 'off'], ABORTED],
    ['then fails', [WAIT, { kind: 'failed', error: 'Bad.' }], ['flash', 'flash', 'off'], 'flash failed: Bad.'],
  ])('is aborted and cleaned up only after a step that %s', async (_, outcomes, calls, last_error) => {
    const b = await flashing(outcomes);
    await b.abort();
    expect(await b.node()).toMatchObject({ provision_state: 'wait call-back', reservation: null });
    await b.beat(b.conductor);
    expect(await b.ended()).toMatchObject({ provision_state: 'deploy failed', reservation: null, last_error });
    expect(b.calls).toEqual(calls);
  });

  test("is aborted at once if the step is the deploy interface's own", async () => {
    const b = await flashing([WAIT], 'deploy');
    await b.abort();
    expect([(await b.ended()).provision_state, b.calls]).toEqual(['deploy failed', ['flash', 'off']]);
  });

  test.each([
    ['an undeploy', { event: 'delete' }],
    [
      'a power change',
      { change: { target_power_state: 'power off' }, workflow: { steps: planned('off'), finish: null } },
    ],
  ])('refuses %s, unless it is in maintenance', async (_, order) => {
    const b = await flashing([WAIT]);
    const give = (maintenance) => b.withNode((tx, node) => b.conductor.order(tx, { ...node, maintenance }, order));
    await expect(give(false)).rejects.toMatchObject({
      kind: 'conflict',
      message: expect.stringContaining('cut short'),
    });
    await expect(give(true)).resolves.toBeUndefined();
  });
});

test('a step under way is called off when its node is forgotten', async () => {
  let signal = null;
  const gate = pausing();
  const b = await bench({
    a(context) {
      signal = context.signal;
      return gate.step(context);
    },
  });
  const conductor = await b.startConductor('one');
  await b.deploy(conductor, { steps: planned('a') });
  await gate.entered;
  await conductor.executor.rescue();
  expect(signal.aborted).toBe(false);
  await b.withNode((tx, { uuid }) => nodes.delete(tx, { uuid }));
  await conductor.executor.rescue();
  expect(() => signal.throwIfAborted()).toThrow('The run has gone');
  gate.release();
});

test('a conductor that has not yet heard of a pause claims nothing', async () => {
  const b = await bench({ a: ({ callbacks }) => (callbacks.length > 0 ? DONE : WAIT) });
  const conductor = await b.startConductor('one');
  await b.deploy(conductor, { steps: planned('a') });
  await b.reaches('wait call-back');
  await b.store.write((tx) => writeMeta(tx, 'paused', 'It was restored.'));
  await b.beat(conductor);
  await conductor.executor.dispatch();
  expect(await runs.list(b.store.read)).toMatchObject([{ owner: null, inbox: [{ kind: 'heartbeat' }] }]);
});

describe('when a conductor goes silent in the middle of a step', () => {
  async function interrupted(name, outcome) {
    const gate = pausing(outcome);
    const b = await bench({ first: () => DONE, [name]: gate.step }, { leaseMs: 1500 });
    const view = unreliable(b.store);
    await b.deploy(await b.startConductor('one', view), { steps: planned('first', name) });
    await gate.entered;
    view.down = true;
    await b.startConductor('two');
    return { ...b, gate, view };
  }

  test('another resumes at that step, and the first can write nothing when it wakes', async () => {
    const b = await interrupted('a', ({ interrupted }, stale) => ({
      kind: 'done',
      change: { extra: { interrupted, stale } },
    }));
    await b.reaches('active');
    b.view.down = false;
    b.gate.release();
    await b.withNode(async () => {});
    expect((await b.node()).extra).toEqual({ interrupted: true, stale: false });
    expect(b.calls).toEqual(['first', 'a', 'a']);
    expect(await b.journal()).toContain('Resumed on two after an interruption: a');
  });

  test('a step that is not safe to repeat fails, and asks for a person', async () => {
    const b = await interrupted('a?');
    await b.reaches('deploy failed');
    expect((await b.node()).last_error).toContain('repeating it is not safe');
    expect(b.calls).toEqual(['first', 'a?']);
    b.gate.release();
  });
});

test('an outcome is committed once the database is back', async () => {
  const gate = pausing();
  const b = await bench({ 'a?': gate.step });
  const view = unreliable(b.store);
  await b.deploy(await b.startConductor('one', view), { steps: planned('a?') });
  await gate.entered;
  view.down = true;
  gate.release();
  setTimeout(() => Object.assign(view, { down: false }), 100);
  await b.reaches('active');
  expect(b.calls).toEqual(['a?']);
});

test('a conductor that stops lets go between two steps, so nothing is in doubt', async () => {
  const gate = pausing();
  const b = await bench({ a: gate.step, 'b?': () => DONE });
  const conductor = await b.startConductor('one');
  await b.deploy(conductor, { steps: planned('a', 'b?') });
  await gate.entered;
  await Promise.all([conductor.stop(), gate.release()]);
  expect(b.calls).toEqual(['a']);
  await b.startConductor('two');
  await b.reaches('active');
  expect(b.calls).toEqual(['a', 'b?']);
});

test.each(['the order', 'an outcome'])(
  'a commit of %s that is reported as failed, though it happened, skips and repeats no step',
  async (which) => {
    const b = await bench({ 'a?': () => DONE, 'b?': () => DONE, 'c?': () => DONE });
    let lied = false;
    /** Commits, and then behaves as if the connection had been lost first. */
    const lying = async (unit) => {
      await b.store.write((tx) => unit(Object.assign(tx, { afterCommit() {} })));
      lied = true;
      throw unavailable('lost', 1);
    };
    const isOutcome = (urgent) => which === 'an outcome' && !urgent && !lied && b.calls.length === 1;
    const view = {
      read: b.store.read,
      write: (unit, urgent) => (isOutcome(urgent) ? lying(unit) : b.store.write(unit, urgent)),
    };
    const conductor = await b.startConductor('one', view);
    const workflow = { steps: planned('a?', 'b?', 'c?'), finish: 'done' };
    const { uuid } = await b.node();
    await (which === 'the order' ? lying : view.write)(async (tx) =>
      conductor.order(tx, await nodes.require(tx, uuid), { event: 'deploy', workflow }),
    ).catch(() => {});
    await b.reaches('active');
    expect([lied, b.calls]).toEqual([true, ['a?', 'b?', 'c?']]);
  },
);

test('a step that finds the database away is called again, not failed', async () => {
  const b = await bench({ a: ({ interrupted }) => (interrupted ? DONE : Promise.reject(unavailable('down', 1))) });
  await b.deploy(await b.startConductor('one'), { steps: planned('a') });
  await b.reaches('active');
  expect(b.calls).toEqual(['a', 'a']);
});

test('a step that wakes after the lease has run out is stopped before its next send, though no timer has fired', async () => {
  let sent = null;
  const b = await bench(
    {
      a({ signal, interrupted }) {
        if (interrupted) return DONE;
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 550);
        sent = false;
        signal.throwIfAborted();
        sent = true;
      },
    },
    { leaseMs: 500 },
  );
  await b.deploy(await b.startConductor('one'), { steps: planned('a') });
  await b.reaches('active');
  expect(sent).toBe(false);
});
