import { Agent, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

const agent = new Agent({ keepAlive: true });

/** An API call that must succeed. */
export function call(
  url: string,
  method: string,
  path: string,
  body?: object,
  version = '1.82',
): Promise<Record<string, unknown>> {
  const headers = { 'x-openstack-ironic-api-version': version, 'content-type': 'application/json' };
  return new Promise((resolve, reject) => {
    request(url + path, { method, headers, agent }, (response) => {
      const failed = (response.statusCode ?? 500) >= 300;
      text(response).then(
        (answer) => (failed ? reject(new Error(`${method} ${path}: ${answer}`)) : resolve(JSON.parse(answer || '{}'))),
        reject,
      );
    })
      .on('error', reject)
      .end(body && JSON.stringify(body));
  });
}

/** How many milliseconds each of `count` calls took, one after another. */
export async function latencies(count: number, work: () => Promise<unknown>): Promise<number[]> {
  const times: number[] = [];
  while (times.length < count) {
    const began = performance.now();
    await work();
    times.push(performance.now() - began);
  }
  return times;
}

/** Makes a call every 10 ms, whether or not the last has been answered, so that a stall counts against all that it delays. */
export async function latenciesUntil(isOver: () => boolean, work: () => Promise<unknown>): Promise<number[]> {
  const waits: Promise<number[]>[] = [];
  for (; !isOver(); await sleep(10)) waits.push(latencies(1, work));
  return (await Promise.all(waits)).flat();
}

export const percentile = (values: readonly number[], part: number): number =>
  values.toSorted((a, b) => a - b)[Math.ceil(values.length * part) - 1] ?? Number.NaN;
