/** The web console's table with 100,000 nodes, in Chromium with no GPU. */
import assert from 'node:assert/strict';
import { chromium } from 'playwright-core';
import { Client } from '../src/client/client.ts';
import type { Plan } from '../src/model/plan.ts';
import { report, run, scratch, serve } from './support.ts';

const NODES = 100_000;
const BATCH = 5000;

const server = await serve(scratch());
const client = new Client({ url: server.url });
for (let first = 0; first < NODES; first += BATCH) {
  const site = {
    nodes: Array.from({ length: BATCH }, (_, at) => ({ name: `n${first + at}`, driver: 'fake-hardware' })),
  };
  const { digest } = await client.request<Plan>('POST', '/api/site/plan', { site });
  await client.request('POST', '/api/site/apply', { site, digest });
}

const executablePath = (await run('which', 'chromium')).trim();
const browser = await chromium.launch({
  executablePath,
  args: ['--disable-gpu', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
});
const page = await browser.newPage({ viewport: { width: 1360, height: 820 } });
page.setDefaultTimeout(300_000);
const began = performance.now();
const secondsUntil = async (text: RegExp): Promise<number> => {
  await page.getByText(text).first().waitFor();
  return (performance.now() - began) / 1000;
};
await page.goto(`${server.url}/ui/#/nodes`);
const first_rows_s = await secondsUntil(/^n0$/);
const all_rows_s = await secondsUntil(/^100,000 of 100,000$/);

/** The time from each action to the frame after it, in order of length. */
const frames = (count: number, action: string): Promise<number[]> =>
  page.evaluate(`(async () => {
    const frame = () => new Promise(requestAnimationFrame);
    const times = [];
    for (let at = 0; at < ${count}; at++) {
      const began = performance.now();
      ${action};
      await frame();
      times.push(performance.now() - began);
    }
    return times.sort((a, b) => a - b);
  })()`);
const scrolling = await frames(600, "document.querySelector('.scroller').scrollTop += 120");
const typing = await frames(
  42,
  "Object.assign(document.querySelector('[type=search]'), { value: 'n54321'.slice(0, 1 + at % 6) }).dispatchEvent(new Event('input')); await frame()",
);
assert.equal(await page.getByRole('row').count(), 2);
await browser.close();
await server.stop();

const p95 = (times: readonly number[]): number => times[Math.floor(0.95 * times.length)] ?? Number.NaN;
report(
  { first_rows_s, all_rows_s },
  {
    scroll_frame_p95_ms: { measured: p95(scrolling), atMost: 34 },
    keystroke_p95_ms: { measured: p95(typing), atMost: 200 },
  },
);
