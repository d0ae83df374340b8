import { Agent, request } from 'node:http';
import { json } from 'node:stream/consumers';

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
      json(response).then(
        (answer) =>
          failed
            ? reject(new Error(`${method} ${path}: ${JSON.stringify(answer)}`))
            : resolve(answer as Record<string, unknown>),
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

export const percentile = (values: readonly number[], part: number): number =>
  values.toSorted((a, b) => a - b)[Math.ceil(values.length * part) - 1] ?? Number.NaN;
