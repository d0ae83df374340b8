/** One WebSocket's time on a console. Binary messages are the serial port's bytes; text messages are JSON. */
import type { WebSocket } from 'ws';
import type { LiveConsole } from '../../drivers/console/live.ts';
import { isObject, tryParseJson } from '../../model/json.ts';
import { messageOf } from '../../model/problem.ts';

export interface Rights {
  readonly mayType: boolean;
}

interface Viewing {
  readonly live: LiveConsole;
  readonly replay: boolean;
  readonly rights: Rights;
  /** Throws once the caller may no longer watch. */
  checkAgain(): Promise<Rights>;
}

export const RECHECK_MS = 15_000;
const GOODBYE_MS = 1000;

export function serveWebSocket(socket: WebSocket, { live, replay, rights, checkAgain }: Viewing): void {
  let { mayType } = rights;
  let [answersPings, writes] = [true, 0];
  let leave = (): void => {};
  const say = (message: object): void => socket.send(JSON.stringify(message));

  function end(message: string): void {
    leave();
    clearInterval(checks);
    say({ type: 'closed', message });
    socket.close(1000);
    setTimeout(() => socket.terminate(), GOODBYE_MS).unref();
  }

  const checks = setInterval(() => {
    // A socket that is paused cannot hear the answer.
    if (!answersPings && writes === 0) return socket.terminate();
    answersPings = false;
    socket.ping();
    checkAgain().then(
      (now) => ({ mayType } = now),
      (error: unknown) => end(messageOf(error)),
    );
  }, RECHECK_MS).unref();

  socket.on('pong', () => {
    answersPings = true;
  });
  socket.on('error', () => socket.terminate());
  socket.on('close', () => {
    leave();
    clearInterval(checks);
  });
  socket.on('message', (data: Buffer, isBinary) => {
    if (socket.readyState !== socket.OPEN) return;
    const order = isBinary ? undefined : tryParseJson(String(data));
    if (!isBinary && !(isObject(order) && order.type === 'break'))
      return end('Send keystrokes as binary messages. The only text message is {"type": "break"}.');
    if (!mayType) return;
    // The serial port is far slower than the network, so a long paste waits at the sender.
    writes++;
    socket.pause();
    void (isBinary ? live.write(data) : live.sendBreak()).then(() => {
      answersPings = true;
      if (--writes === 0) socket.resume();
    });
  });

  leave = live.attach(
    {
      get backlog(): number {
        return socket.bufferedAmount;
      },
      show: (data) => socket.send(data),
      tell: (status) => say({ type: 'status', ...status, writable: mayType }),
      end,
    },
    replay,
  );
}
