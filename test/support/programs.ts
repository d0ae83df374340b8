import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished } from 'vitest';

export const CHECKOUT = fileURLToPath(new URL('../..', import.meta.url));
export const RACKWAKE = [process.execPath, `${CHECKOUT}bin/rackwake.js`];

/** Without the settings of whoever runs the tests, which could point a command at a real server. */
const cleanEnvironment = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(RACKWAKE|OS)_/.test(name)),
);

function launch([program, ...args], { env = {}, ...options } = {}) {
  const child = spawn(program, args, {
    ...options,
    env: { ...cleanEnvironment, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const running = { child, stdout: '', stderr: '', ended: once(child, 'close').then(([status]) => status) };
  for (const stream of ['stdout', 'stderr']) {
    child[stream].setEncoding('utf8').on('data', (text) => {
      running[stream] += text;
    });
  }
  return running;
}

/** Runs a program to its end, whatever its status. */
export async function attempt(command, options?) {
  const running = launch(command, options);
  const status = await running.ended;
  return { status, stdout: running.stdout, stderr: running.stderr };
}

/** Runs a program that must succeed, and returns its output. */
export async function run(command, options?) {
  const { status, stdout, stderr } = await attempt(command, options);
  if (status !== 0) throw new Error(`${command.join(' ')} ended with status ${status}:\n${stdout}${stderr}`);
  return stdout;
}

/** Starts a program that lasts no longer than the test. */
export function start(command, options?) {
  const running = launch(command, options);
  const stop = (signal = 'SIGKILL') => {
    running.child.kill(signal);
    return running.ended;
  };
  onTestFinished(() => stop());
  return Object.assign(running, {
    stop,
    /** Waits for a line of output, and returns the match. */
    async printed(pattern) {
      const output = () => running.stdout + running.stderr;
      await expect
        .poll(() => pattern.test(output()) || running.child.exitCode !== null, { timeout: 60_000 })
        .toBe(true);
      expect(output()).toMatch(pattern);
      return pattern.exec(output());
    },
  });
}

/** `rackwake serve`, once it is ready. `prefix` is a command that runs it, such as `ip netns exec`. */
export async function serve(args, { prefix = [], ...options } = {}) {
  const server = start([...prefix, ...RACKWAKE, 'serve', ...args], options);
  const [, url] = await server.printed(/is ready at (\S+)\n/);
  return Object.assign(server, { url });
}
