import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CHECKOUT, run, start } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';

/** The working tree as a repository of its own, so that uncommitted changes are tested too. */
async function repository() {
  const folder = scratch();
  const files = await run(['git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard'], { cwd: CHECKOUT });
  const deleted = (await run(['git', 'ls-files', '-z', '--deleted'], { cwd: CHECKOUT })).split('\0');
  for (const file of files.split('\0').filter((name) => name && !deleted.includes(name)))
    cpSync(join(CHECKOUT, file), join(folder, file));
  const git = (...args) =>
    run(['git', '-c', 'user.name=lab', '-c', 'user.email=lab@localhost', ...args], { cwd: folder });
  await git('init', '--quiet');
  await git('add', '--all');
  await git('commit', '--quiet', '--message', 'The working tree');
  return folder;
}

const DONE = '8 of 8 nodes are active, with their disks verified';

const SOURCES = {
  'a tarball': async (folder) => [join(folder, (await run(['npm', 'pack', '--silent'], { cwd: folder })).trim())],
  'a git URL': async (folder) => ['--allow-git=root', `git+file://${folder}`],
};

test.each(Object.keys(SOURCES))('installed from %s, the demo succeeds and the console is served', async (source) => {
  const prefix = scratch();
  await run(['npm', 'install', '--global', '--prefix', prefix, ...(await SOURCES[source](await repository()))], {
    cwd: prefix,
  });
  expect(
    await run([join(prefix, 'bin/rackwake'), 'demo', '--exit'], { cwd: prefix, env: { XDG_CACHE_HOME: scratch() } }),
  ).toContain(DONE);
  const server = start([join(prefix, 'bin/rackwake'), 'serve', '--data', scratch(), '--listen', '127.0.0.1:0'], {
    cwd: prefix,
    env: { XDG_CACHE_HOME: scratch() },
  });
  const [, url] = await server.printed(/is ready at (\S+)\n/);
  expect(await (await fetch(`${url}/ui/app.js`)).text()).toContain('Needs attention');
});

test('in a fresh clone, npm start installs what it needs and runs the demo', async () => {
  const story = await run(['npm', 'start', '--', '--exit'], {
    cwd: await repository(),
    env: { XDG_CACHE_HOME: scratch() },
  });
  expect(story).toMatch(
    /Switch found.*Servers discovered.*Hardware converged.*Networks applied.*OS deployed.*Fault mended/s,
  );
  expect(story).toContain('leaf-1 sees 52:54:00:00:00:07 on port swp7, VLAN 20, not 10.');
  expect(story).toContain(DONE);
});
