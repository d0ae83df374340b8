import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['src/**/*.test.ts', 'test/*.test.ts'],
    // Tests wait for commits and child processes a third of the time, so one worker for each core leaves cores idle.
    maxWorkers: Math.min(8, 2 * availableParallelism()),
    // The default loads the server's modules afresh for each file.
    isolate: false,
    testTimeout: 60_000,
    hookTimeout: 60_000,
    expect: { requireAssertions: true, poll: { timeout: 20_000, interval: 20 } },
  },
});
