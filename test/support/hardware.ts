import { expect, vi } from 'vitest';
import { advanceRollouts } from '../../src/hardware/rollouts.ts';
import { sha256 } from '../../src/platform/hash.ts';
import { firmwareImage } from '../../src/sim/redfish/firmware.ts';
import { QUICK, simulated } from './redfish.ts';
import { testServer } from './server.ts';

export const profile = (name, params, more = {}) => ({ kind: 'profile', name, params, ...more });
export const task = (name, script, more = {}) => ({ kind: 'task', name, script, ...more });

/** A firmware file, and its line in a release. */
export function firmware(model, component, version, more = {}) {
  const bytes = firmwareImage(component, version);
  return {
    bytes,
    entry: { model, component, version, file: `${component}-${version}.bin`, sha256: sha256(bytes), ...more },
  };
}

/** What `rackwake hardware` does, through the API. */
export function hardwareOf(server) {
  const { ok } = server;
  const bench = {
    define: (...items) => ok('POST', '/api/hardware/content', { items }),
    set: (node, params, more = {}) => ok('POST', `/api/nodes/${node}/hardware`, { params, ...more }),
    values: async (node, search = '') =>
      Object.fromEntries(
        (await ok('GET', `/api/nodes/${node}/hardware?${search}`)).parameters.map(({ name, value }) => [name, value]),
      ),
    async machine(name, options = {}, fields = {}) {
      const bmc = await simulated({ taskMs: 5, outageMs: 50, ...options });
      await server.enrol({
        name,
        driver: 'redfish',
        ...fields,
        driver_info: { ...bmc.driverInfo, ...fields.driver_info },
      });
      await server.move(name, 'manage');
      return bmc;
    },
    async plan(select, { pipeline = 'universal-hardware', reboot_deployed = false } = {}) {
      const { nodes } = await ok('GET', `/api/hardware/nodes?${new URLSearchParams({ select })}`);
      await Promise.all(
        nodes.map(({ uuid }) => ok('GET', `/api/nodes/${uuid}/hardware/check?pipeline=${pipeline}&files=true`)),
      );
      return ok('GET', `/api/hardware/plan?${new URLSearchParams({ select, pipeline, reboot_deployed })}`);
    },
    async start(select, options = {}) {
      const { digest } = await bench.plan(select, options);
      return ok('POST', '/api/hardware/rollouts', { select: select.split(' '), digest, canary: 0, ...options });
    },
    /** Hurries the periodic job along. */
    async look({ uuid }) {
      await advanceRollouts(server.services).catch(() => {});
      return ok('GET', `/api/hardware/rollouts/${uuid}`);
    },
    follow: (rollout) =>
      vi.waitUntil(
        async () => {
          const now = await bench.look(rollout);
          return now.state !== 'running' && now.nodes.running.length === 0 && now;
        },
        { timeout: 40_000, interval: 40 },
      ),
    attempt: async (select, options = {}) => bench.follow(await bench.start(select, options)),
    async apply(select, options = {}) {
      const rollout = await bench.attempt(select, options);
      expect(errorsOf(rollout)).toEqual([]);
      return rollout;
    },
  };
  return { ...server, ...bench };
}

export const hardwareServer = async (settings = {}) => hardwareOf(await testServer({ ...QUICK, ...settings }));

export const errorsOf = ({ outcome }) =>
  outcome.failures.flatMap(({ findings }) => findings.map(({ message }) => message));
export const summaries = ({ changes }) => changes.map(({ summary }) => summary);
export const messages = (findings) => findings.map(({ message }) => message).join('\n');
