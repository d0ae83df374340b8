/** Joins this terminal to a console's WebSocket. */
import type { WebSocket } from 'ws';
import { isObject, printable, tryParseJson } from '../model/json.ts';
import { upstream } from '../model/problem.ts';
import type { Keystrokes } from './console-text.ts';
import { ESCAPE_HELP, escapeReader } from './console-text.ts';
import { paint } from './terminal.ts';

/** Plain colours, a visible cursor and wrapping lines: firmware leaves them otherwise. */
const RESTORE_TERMINAL = '\u001b[0m\u001b[?25h\u001b[?7h';

const remark = (text: string): void =>
  void process.stderr.write(`\r\n${paint('dim', `[${printable(text)}]`, process.stderr)}\r\n`);

/** Resolves when the operator leaves, and throws if the server ends it. Input that is no terminal is sent as it is. */
export async function joinTerminal(socket: WebSocket): Promise<void> {
  const { stdin, stdout } = process;
  const read = stdin.isTTY ? escapeReader() : (typed: Buffer): Keystrokes[] => [typed];
  let [left, connected, reason] = [false, false, ''];

  function leave(): void {
    left = true;
    socket.close(1000);
    setTimeout(() => socket.terminate(), 500).unref();
  }

  function onTyped(typed: Buffer): void {
    for (const keys of read(typed)) {
      if (keys === 'leave') leave();
      else if (keys === 'help') remark(ESCAPE_HELP);
      else if (keys === 'break') socket.send(JSON.stringify({ type: 'break' }));
      else if (stdin.isTTY) socket.send(keys);
      else {
        stdin.pause();
        socket.send(keys, (error) => error || (connected && stdin.resume()));
      }
    }
  }

  function onMessage(data: Buffer, isBinary: boolean): void {
    if (isBinary) return void stdout.write(data);
    const message = tryParseJson(String(data));
    if (!isObject(message)) return;
    if (message.type === 'closed') reason = String(message.message);
    if (message.type !== 'status') return;
    connected = message.connected === true;
    const hints = [message.writable === false && 'You may only watch.', stdin.isTTY && ESCAPE_HELP];
    remark([message.message, ...(connected ? hints : [])].filter(Boolean).join(' '));
    // What is sent while the link is down is dropped, so a pipe waits for it.
    if (connected || stdin.isTTY) stdin.resume();
    else stdin.pause();
  }

  if (stdin.isTTY) stdin.setRawMode(true);
  stdin.pause().on('data', onTyped);
  stdout.on('error', leave);
  const goodbye = await new Promise<Buffer>((resolve) =>
    socket
      .on('close', (_, text) => resolve(text))
      .on('message', onMessage)
      .resume(),
  );
  if (stdin.isTTY) stdin.setRawMode(false);
  stdin.destroy();
  if (stdout.isTTY) stdout.write(`${RESTORE_TERMINAL}\n`);
  if (!left) throw upstream(printable(reason || String(goodbye) || 'The connection to the server was lost.'));
}
