import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { freePort } from '../../bench/support.ts';
import { SimulatedBmc } from '../../src/sim/bmc.ts';
import { clusterOn, ownPostgres, sql } from './support/cluster.ts';

const SEED = Number(process.env.CHAOS_SEED ?? 1);
const FAULTS = Number(process.env.CHAOS_FAULTS ?? 50);
const NODES = Number(process.env.CHAOS_NODES ?? 1000);
const TAKEOVER_MS = 15_000;
const VERBS_PER_SECOND = 20;

/** Every deploy turns its machine on once and off once, with a wait between that keeps hundreds of runs under way. */
const DEPLOY = {
  target: 'active',
  deploy_steps: [
    { interface: 'power', step: 'power_on', args: {}, priority: 90 },
    { interface: 'deploy', step: 'wait', args: { seconds: 20 }, priority: 80 },
    { interface: 'power', step: 'power_off', args: {}, priority: 70 },
  ],
};

/** Has the database note any run that passes to a second owner while the first may still be acting on it. */
const TWO_OWNERS = `
  create table two_owners (run text);
  create function note_two_owners() returns trigger language plpgsql as $$ begin
    if new.owner is not null or (new.doc ->> 'interrupted')::boolean and not (old.doc ->> 'interrupted')::boolean
      and exists (select from leases where uuid = old.owner) then insert into two_owners values (old.uuid); end if;
    return null;
  end $$;
  create trigger two_owners after update on runs for each row
    when (old.owner is not null and new.owner is distinct from old.owner) execute function note_two_owners()`;

function seeded(seed) {
  let state = seed;
  return (count) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * count);
  };
}

/** A BMC that counts what its machine is told, and takes a moment to switch, so that faults land inside steps. */
async function machine(index) {
  const chassis = {
    name: `n${index}`,
    on: false,
    switched: 0,
    powerOn: () => chassis.switchTo(true),
    powerOff: () => chassis.switchTo(false),
    switchTo(on) {
      if (chassis.heading === on) return;
      chassis.heading = on;
      chassis.switched++;
      setTimeout(() => Object.assign(chassis, { on }), 400);
    },
  };
  const bmc = await SimulatedBmc.start({ username: 'u', password: 'p', chassis });
  onTestFinished(() => bmc.close());
  return Object.assign(chassis, { port: bmc.port, written: [], deploys: 0 });
}

async function inBatches(items, width, work) {
  for (let at = 0; at < items.length; at += width) await Promise.all(items.slice(at, at + width).map(work));
}

test('a fleet keeps cycling through kills, freezes, database restarts and promotions', async () => {
  const random = seeded(SEED);
  let [primary, standby] = [await ownPostgres(), await ownPostgres()];
  await primary.create("synchronous_standby_names = '*'\n");
  await standby.follow(primary);
  const start = clusterOn(`postgres://postgres@127.0.0.1:${primary.port},127.0.0.1:${standby.port}/postgres`);
  const listen = `127.0.0.1:${await freePort()}`;
  let api = await start('api', 'api', { listen });
  const conductors = await Promise.all(['a', 'b', 'c'].map((name) => start(name, 'conductor')));
  await sql(primary.url, TWO_OWNERS);

  const machines = await Promise.all(Array.from({ length: NODES }, (_, index) => machine(index)));
  const nodes = async () =>
    (await api.ok('GET', '/v1/nodes?fields=name,provision_state,reservation,last_error,extra')).nodes;
  const notIn = async (...states) =>
    (await nodes().catch(() => [{}])).filter(
      (node) => !states.includes(node.provision_state) || node.reservation || node.last_error,
    );
  await inBatches(machines, 16, async ({ name, port }) => {
    const driver_info = { ipmi_address: '127.0.0.1', ipmi_port: port, ipmi_username: 'u', ipmi_password: 'p' };
    await api.enrol({ name, power_interface: 'ipmitool', driver_info });
    await api.ok('PUT', `/v1/nodes/${name}/states/provision`, { target: 'manage' });
  });
  await expect.poll(() => notIn('manageable'), { timeout: 120_000, interval: 1000 }).toEqual([]);

  // A request that is refused or cut off may or may not have happened. Only an acknowledged one is a promise.
  const acknowledged = (...request) =>
    api.call(...request).then(
      ({ status }) => status < 300,
      () => false,
    );
  let [cycling, writes, next] = [true, 0, 0];
  async function nudge(each) {
    const path = `/v1/nodes/${each.name}`;
    const state = await api.ok('GET', `${path}/states`).then(
      (states) => states.provision_state,
      () => undefined,
    );
    const verb = { manageable: { target: 'provide' }, available: DEPLOY, active: { target: 'deleted' } }[state];
    if (!verb) return;
    const key = `w${writes++}`;
    if (await acknowledged('PATCH', path, [{ op: 'add', path: `/extra/${key}`, value: 1 }])) each.written.push(key);
    if ((await acknowledged('PUT', `${path}/states/provision`, verb)) && verb === DEPLOY) each.deploys++;
  }
  const load = (async () => {
    while (cycling) {
      const turn = Array.from({ length: VERBS_PER_SECOND / 4 }, () => machines[next++ % NODES]);
      await Promise.all([sleep(250), ...turn.map(nudge)]);
    }
  })();

  const query = (text, values?) => sql(primary.url, text, values);
  const leases = () =>
    query(
      "select uuid, profile::json ->> 'hostname' as name from leases where expires_at > extract(epoch from now()) * 1000",
    );
  const whole = () =>
    expect
      .poll(async () => (await leases()).map(({ name }) => name).sort(), { interval: 200 })
      .toEqual(['a', 'b', 'c']);
  const takeovers = [];
  let interrupted = 0;
  /** Until the others have the victim's place in the ring, and none of its runs is left in its name. */
  async function takeOver(victim, signal) {
    let uuid: string | undefined;
    const held = async () => Number((await query('select count(*) from runs where owner = $1', [uuid]))[0].count);
    // After a fault of the database it may yet give up its lease for a new one.
    async function isAtWork() {
      uuid = (await leases()).find(({ name }) => name === victim.name)?.uuid;
      return uuid !== undefined && (await held()) > 0;
    }
    await expect.poll(isAtWork, { interval: 20 }).toBe(true);
    const began = performance.now();
    victim.child.kill(signal);
    interrupted += await held();
    const gone = async () => (await held()) === 0 && !(await api.ok('GET', `/v1/conductors/${victim.name}`)).alive;
    await expect.poll(gone, { interval: 250 }).toBe(true);
    takeovers.push(performance.now() - began);
  }
  const faults = {
    async 'kill a conductor'(at) {
      await takeOver(conductors[at], 'SIGKILL');
      conductors[at] = await start(conductors[at].name, 'conductor');
    },
    async 'freeze a conductor'(at) {
      await takeOver(conductors[at], 'SIGSTOP');
      // Long enough for its successor to have moved the machines on, so that a stale command would show.
      await sleep(1500);
      conductors[at].child.kill('SIGCONT');
    },
    async 'kill the API'() {
      await api.stop('SIGKILL');
      api = await start('api', 'api', { listen });
    },
    async 'restart the database'() {
      await primary.kill();
      await primary.start();
    },
    async 'promote the standby'() {
      await primary.kill();
      await standby.promote();
      [primary, standby] = [standby, primary];
      await standby.follow(primary);
    },
  };
  const tally = {};
  for (let count = 0; count < FAULTS; count++) {
    await whole();
    await sleep(500 + random(1500));
    const name = Object.keys(faults)[random(5)];
    tally[name] = (tally[name] ?? 0) + 1;
    await faults[name](random(3));
  }
  cycling = false;
  await load;

  await expect.poll(() => notIn('manageable', 'available', 'active'), { timeout: 180_000, interval: 1000 }).toEqual([]);
  expect(await query('select * from runs')).toEqual([]);
  expect(await query('select * from two_owners')).toEqual([]);
  const stored = new Map((await nodes()).map((node) => [node.name, node.extra]));
  expect(machines.flatMap(({ name, written }) => written.filter((key) => !stored.get(name)[key]))).toEqual([]);
  const done = await query(
    "select name, count(*)::int from journal join nodes on uuid = node_uuid where message = 'deploying → active' group by name",
  );
  const deploys = new Map(done.map(({ name, count }) => [name, count]));
  // A second owner, or a first that woke and carried on, would have switched some machine once too often.
  const astray = machines.filter(
    (each) =>
      each.on || each.switched !== 2 * (deploys.get(each.name) ?? 0) || each.deploys > (deploys.get(each.name) ?? 0),
  );
  expect(
    astray.map(({ name, on, switched, deploys: asked }) => ({ name, on, switched, asked, done: deploys.get(name) })),
  ).toEqual([]);
  const figures = {
    faults: tally,
    deploys: done.reduce((sum, { count }) => sum + count, 0),
    acknowledged_writes: machines.reduce((sum, { written }) => sum + written.length, 0),
    runs_interrupted: interrupted,
    slowest_takeover_ms: Math.round(Math.max(...takeovers)),
  };
  console.log(JSON.stringify(figures));
  expect(figures.deploys).toBeGreaterThan(FAULTS);
  expect(figures.slowest_takeover_ms).toBeLessThan(TAKEOVER_MS);
}, 2_400_000);
