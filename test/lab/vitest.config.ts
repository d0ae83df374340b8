import { readdirSync } from 'node:fs';
import { defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';

const MINUTE = 60_000;

/** Each test file here is one name for `npm run test:lab -- NAME`, and so is each folder of them. */
const files = readdirSync(import.meta.dirname).filter((file) => file.endsWith('.test.ts'));
const folders = ['pipelines', 'lifecycle', 'openstack'];
const project = (test) => ({ extends: true, test });

/** Last in line, one of these would leave the other jobs idle for a quarter of an hour. */
const LONGEST = ['storage', 'lifecycle', 'openstack', 'rack', 'deploy', 'chaos'];

class LongestFirst extends BaseSequencer {
  async sort(specifications) {
    const rank = ({ project: { name } }) => [...LONGEST, name].indexOf(name);
    return (await super.sort(specifications)).sort((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  test: {
    root: `${import.meta.dirname}/../..`,
    // Virtual machines are emulated, and with less than a core each they make each other time out.
    maxWorkers: Number(process.env.LAB_JOBS ?? 1),
    sequence: { sequencer: LongestFirst },
    reporters: ['verbose'],
    testTimeout: 15 * MINUTE,
    hookTimeout: 10 * MINUTE,
    expect: { requireAssertions: true, poll: { timeout: MINUTE, interval: 50 } },
    projects: [
      ...files.map((file) => project({ name: file.replace('.test.ts', ''), include: [`test/lab/${file}`] })),
      ...folders.map((name) => project({ name, include: [`test/lab/${name}/*.test.ts`] })),
      project({
        name: 'postgres',
        include: [
          'src/store/{store,migrations}.test.ts',
          'test/{backup,formats,migration,resume,rotate-key}.test.ts',
          'test/{switches,discovery}.test.ts',
          'src/{conductor,networking,netboot}/*.test.ts',
          'test/{names,vlans}.test.ts',
          'test/hardware-{converge,rollouts}.test.ts',
          'test/{api*,auth*,console,deploy,ipmi-management,networking,periodic}.test.ts',
        ],
        globalSetup: 'test/lab/support/postgres.ts',
        // These start no virtual machine, so they run as they do in `npm test`.
        maxWorkers: 4,
        isolate: false,
        sequence: { groupOrder: 1 },
      }),
    ],
  },
});
