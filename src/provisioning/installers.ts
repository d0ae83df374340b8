/** What we hear from an installer: its reports, and its requests for files. */

import { installerKey } from '../drivers/boot/installer.ts';
import type { Installer, InstallerReport } from '../model/installer.ts';
import { bootedInstaller, runningInstaller, supersedes } from '../model/installer.ts';
import { printable } from '../model/json.ts';
import type { Node } from '../model/node.ts';
import { invalid } from '../model/problem.ts';
import { MASK, maskUrls } from '../model/secrets.ts';
import { sameSecret } from '../platform/vault.ts';
import { record } from '../store/journal.ts';
import { nodes } from '../store/tables.ts';
import { findNode } from './nodes.ts';
import type { Services } from './services.ts';

const WAKE_UP = { kind: 'heartbeat', session: null } as const;

function assertToken({ vault }: Services, node: Node, token: string): void {
  const installer = bootedInstaller(node);
  if (installer && sameSecret(vault.open(installer.token), token)) return;
  throw invalid('Invalid or missing agent token received.');
}

/** Resolves once the report is stored and the run knows. With none, it only shows that the installer is alive. */
export async function hearInstaller(
  services: Services,
  ident: string,
  token: string,
  said: InstallerReport | undefined,
): Promise<void> {
  const { store, conductor } = services;
  assertToken(services, await findNode(store.read, ident), token);
  // Its logs quote the URLs that it was given.
  const message =
    said?.message && printable(maskUrls(said.message.replaceAll(token, MASK).replaceAll(installerKey(token), MASK)));
  const report = said && { status: said.status, message: message || null };
  await store.write(async (tx) => {
    const node = await findNode(tx, ident);
    assertToken(services, node, token);
    const last = node.installer_report;
    const isNews = report && (report.status !== last?.status || report.message !== last.message);
    if (isNews && supersedes(report, last)) {
      await nodes.update(tx, node, { ...node, installer_report: report });
      await record(tx, node.uuid, {
        kind: 'agent',
        severity: report.status === 'error' ? 'error' : 'info',
        message: `The installer reports "${report.status}"${report.message ? `: ${report.message}` : ''}`,
        detail: { stage: 'heartbeat' },
      });
    }
    await conductor.deliver(tx, node, WAKE_UP);
  });
}

/** Only the first request for each file costs a write. */
export async function noteFetch(services: Services, seen: Node, file: Installer['fetched'][number]): Promise<void> {
  if (seen.installer?.fetched.includes(file)) return;
  await services.store.write(async (tx) => {
    const node = await nodes.get(tx, seen.uuid);
    const installer = node && runningInstaller(node);
    if (!installer || installer.fetched.includes(file)) return;
    await nodes.update(tx, node, { ...node, installer: { ...installer, fetched: [...installer.fetched, file] } });
    await services.conductor.deliver(tx, node, WAKE_UP);
  });
}
