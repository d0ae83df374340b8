import { mkdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { chromium } from 'playwright-core';
import { expect, onTestFinished } from 'vitest';
import { run } from '../../support/programs.ts';

const AXE = readFileSync(createRequire(import.meta.url).resolve('axe-core/axe.min.js'), 'utf8');

/** Chromium on a server's console. The test fails for any script error, and for any request to another origin. */
export async function browse(url) {
  const executablePath = (await run(['which', 'chromium'])).trim();
  // Whatever the browser itself would like to fetch has no name that resolves.
  const args = ['--disable-gpu', '--disable-quic', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'];
  const browser = await chromium.launch({ executablePath, args });
  onTestFinished(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1360, height: 820 } });
  page.setDefaultTimeout(60_000);
  const mishaps = [];
  page.on('pageerror', (error) => mishaps.push(error.stack));
  page.on('console', (message) => /Content Security/.test(message.text()) && mishaps.push(message.text()));
  page.on('request', (request) => request.url().startsWith(url) || mishaps.push(request.url()));
  onTestFinished(() => expect(mishaps).toEqual([]));
  await page.goto(`${url}/ui`);

  const press = (name, within = page) => within.getByRole('button', { name, exact: typeof name === 'string' }).click();
  const fill = async (fields) => {
    for (const [label, value] of Object.entries(fields)) await page.getByLabel(label, { exact: true }).fill(value);
  };
  return {
    page,
    press,
    fill,
    sees: (text) => page.getByText(text).filter({ visible: true }).first().waitFor(),
    follow: (name) => page.getByRole('link', { name, exact: true }).first().click(),
    /** Presses a button that asks first, and says yes. */
    async confirm(name, fields = {}) {
      await press(name);
      await fill(fields);
      await press(name, page.getByRole('dialog'));
    },
    async logIn(name, secret) {
      await fill({ 'User name': name, 'Password or token': secret });
      await press('Log in');
    },
    /** In both themes. With RACKWAKE_SCREENSHOTS, pictures go to that folder. */
    async audit(name) {
      const folder = process.env.RACKWAKE_SCREENSHOTS;
      await page.evaluate(AXE);
      for (const colorScheme of ['dark', 'light']) {
        await page.emulateMedia({ colorScheme });
        const { violations } = await page.evaluate('axe.run()');
        const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
        expect(serious.map(({ id, nodes }) => [name, colorScheme, id, nodes[0].html, nodes[0].failureSummary])).toEqual(
          [],
        );
        if (folder) mkdirSync(folder, { recursive: true });
        if (folder) await page.screenshot({ path: join(folder, `${name}-${colorScheme}.png`) });
      }
    },
  };
}
