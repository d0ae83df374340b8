import { execFileSync, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch } from '../support/scratch.ts';
import { testServer } from '../support/server.ts';

/** Unpacked and not installed, because installing Debian's package starts a Prometheus server. */
function promtool() {
  const folder = scratch();
  execFileSync('sh', ['-c', 'apt-get download -qq prometheus && dpkg-deb -x prometheus_*.deb .'], {
    cwd: folder,
    stdio: 'pipe',
  });
  return join(folder, 'usr/bin/promtool');
}

test("Prometheus's own checker finds no fault in the metrics", async () => {
  const program = promtool();
  const { ok, call, enrol, move } = await testServer();
  await move((await enrol()).uuid, 'manage');
  await call('GET', '/absent');
  const input = await ok('GET', '/metrics');
  expect(input).toContain('rackwake_http_request_duration_seconds_bucket');
  expect(spawnSync(program, ['check', 'metrics'], { input, encoding: 'utf8' })).toMatchObject({
    status: 0,
    stderr: '',
  });
});
