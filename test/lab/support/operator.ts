import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished } from 'vitest';
import { RACKWAKE, serve } from '../../support/programs.ts';
import { scratch } from '../../support/scratch.ts';
import { administratorIn } from './api.ts';
import { BMC } from './machine.ts';

/** A server in a namespace, with the BMC on its loopback enrolled as the node `vm`. */
export async function operatorOf(net, env = {}) {
  const data = scratch();
  const startServer = () => serve(['--data', data], { prefix: net.prefix, env });
  const command = (words) => [...RACKWAKE, 'node', ...words.split(' '), '--data', data];
  const node = (words) => net.run(command(words), { env: { RACKWAKE_BMC_PASSWORD: BMC.password } });
  const server = await startServer();
  await node(`add vm --bmc 127.0.0.1:${BMC.port}`);
  return { server, startServer, command, node, api: administratorIn(net, data) };
}

/** Runs a program that takes keystrokes, on a terminal of its own unless `bare`. */
export function atKeyboard(words, { bare = false } = {}) {
  const quoted = words.map((word) => `'${word}'`).join(' ');
  const [program, ...args] = bare ? words : ['script', '-qefc', quoted, '/dev/null'];
  const child = spawn(program, args);
  onTestFinished(() => child.kill());
  const session = {
    screen: '',
    ended: once(child, 'close').then(([status]) => status),
    type: (keys) => child.stdin.write(keys),
    /** Waits for the text, and forgets the screen up to there. */
    async shows(text) {
      await expect.poll(() => session.screen).toContain(text);
      session.screen = session.screen.slice(session.screen.indexOf(text) + text.length);
    },
  };
  for (const stream of [child.stdout, child.stderr]) {
    stream.on('data', (data) => {
      session.screen += data;
    });
  }
  return session;
}
