/** What the TFTP server has: the loaders, their configurations and kernels, and the operator's own files. */
import { readPieces } from '../artifacts/sources.ts';
import { lengthOf } from '../formats/iso9660.ts';
import { formatIp } from '../model/ip.ts';
import { parseMac } from '../model/mac.ts';
import { messageOf } from '../model/problem.ts';
import { listenProblem } from '../platform/listening.ts';
import type { TftpServer } from '../protocols/tftp/server.ts';
import { serveTftp } from '../protocols/tftp/server.ts';
import type { TftpFile } from '../protocols/tftp/transfer.ts';
import { nodeWithMac } from '../provisioning/recognition.ts';
import type { Services } from '../provisioning/services.ts';
import type { Attachment } from './attachments.ts';
import type { Made } from './machine-files.ts';
import { isMade, makeFile } from './machine-files.ts';
import { findOnieFile } from './onie.ts';
import { findOwnForTftp } from './own-files.ts';
import type { BootPath } from './paths.ts';
import { MADE, parseBootPath } from './paths.ts';
import { GRUB_ENTRY } from './scripts/grub.ts';
import { PXELINUX_TO_DISK } from './scripts/pxelinux.ts';
import { findBelow } from './send-file.ts';
import { fetchOf } from './stages.ts';
import type { Traffic } from './traffic.ts';

/** Loaders try these on the off chance, so their absence is no news. */
const GUESSES = /^(pxelinux\.cfg|grub)\/|^(revocations|shim_certificate)\w*\.efi$|\bonie-/;

/** Some boot ROMs leave a stray 0xFF at the end of the name. */
const tidy = (asked: string): string => asked.replace(/(?<!\xff)\xff+$/, '').replace(/^\/+/, '');

/** PXELINUX asks for its configuration by the NIC's hardware type, 01, and MAC. */
function machinePathIn(name: string): BootPath | undefined {
  const mac = parseMac(/^pxelinux\.cfg\/01-(.+)/.exec(name)?.[1] ?? '');
  return mac ? { mac, architecture: 'x86_64', name: MADE.pxelinux } : parseBootPath(name);
}

function asFile(made: Made): TftpFile {
  const pieces = typeof made === 'string' ? [Buffer.from(made)] : made;
  const size = lengthOf(pieces);
  return { size, read: () => readPieces(pieces, 0, size) };
}

export function startTftp(
  services: Services,
  traffic: Traffic,
  { address }: Attachment,
  origin: string,
): Promise<TftpServer> {
  const { settings, folder, store } = services;

  async function find(asked: string): Promise<Made | undefined> {
    const name = tidy(asked);
    if (/^grub\/(\w+-efi\/)?grub\.cfg$/.test(name)) return GRUB_ENTRY;
    const path = machinePathIn(name);
    if (path && isMade(path.name)) {
      const known = await nodeWithMac(store.read, path.mac);
      // PXELINUX then goes on to look for configurations that the operator may have for machines that are not ours.
      const isOurs = known || settings.auto_discovery.enabled || path.name !== MADE.pxelinux;
      if (isOurs) return makeFile(services, traffic, { kind: 'tftp', name: path.name }, { ...path, known, origin });
    }
    const file =
      (await findBelow(folder.boot, path?.name ?? name)) ??
      (await findOnieFile(settings, name)) ??
      (await findOwnForTftp(services, asked.replace(/(?<!\xff)\xff+$/, '')));
    if (file) return [file];
    return name === 'pxelinux.cfg/default' ? PXELINUX_TO_DISK : undefined;
  }

  const [host, port] = [formatIp(address), settings.pxe.tftp_port];
  return serveTftp(host, port, {
    open: (asked) => find(asked).then((made) => (made === undefined ? undefined : asFile(made))),
    failed: traffic.failed,
    finished(client, asked, result): void {
      const name = tidy(asked);
      if (result === 'declined' || (GUESSES.test(name) && typeof result === 'string')) return;
      const path = machinePathIn(name);
      const message = `TFTP ${path?.name ?? name}: ${typeof result === 'string' ? result : messageOf(result)}`;
      const detail = result === 'sent' || result === 'not found' ? fetchOf(path?.name ?? name, result === 'sent') : {};
      traffic.noteFrom(
        client,
        { kind: 'tftp', severity: result === 'sent' ? undefined : 'warning', message, detail },
        path?.mac,
      );
    },
  }).catch((error: unknown) => {
    throw listenProblem(error, { service: 'TFTP', protocol: 'udp', host, port, setting: '[pxe] tftp_port' });
  });
}
