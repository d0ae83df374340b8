import { once } from 'node:events';
import { get } from 'node:http';
import { onTestFinished } from 'vitest';

/** Follows a stream of Server-Sent Events. `events` and `frames` grow as they arrive. */
export async function follow(url, headers = {}) {
  const request = get(url, { agent: false, headers: { accept: 'text/event-stream', ...headers } });
  onTestFinished(() => void request.destroy());
  const [response] = await once(request, 'response');
  const frames = [];
  const events = [];
  let rest = '';
  response.setEncoding('utf8').on('data', (text) => {
    const whole = (rest + text).split('\n\n');
    rest = whole.pop();
    for (const each of whole) {
      const frame = Object.fromEntries(each.split('\n').map((line) => /^(\w+): (.*)$/s.exec(line).slice(1)));
      frames.push(frame);
      if (frame.data && !frame.event) events.push(JSON.parse(frame.data));
    }
  });
  const ended = new Promise((resolve) => response.on('error', () => {}).on('close', () => resolve(response.complete)));
  return { response, frames, events, ended, stop: () => request.destroy() };
}
