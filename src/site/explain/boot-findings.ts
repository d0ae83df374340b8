/** What it means that a boot has come so far and no further. */
import type { BootTrail } from '../../model/boot-trail.ts';
import type { BootStage, Cause, Suspicion } from '../../model/explanation.ts';
import { SUSPICIONS } from '../../model/explanation.ts';
import type { JournalEntry } from '../../model/journal.ts';

export interface Diagnosis {
  readonly cause: Cause;
  readonly summary: string;
  readonly evidence: readonly JournalEntry[];
  readonly next: string;
}

type Reading = Omit<Diagnosis, 'evidence'>;

interface Booting {
  /** For commands. */
  readonly label: string;
  /** Those that may boot. */
  readonly macs: readonly string[];
  readonly awaited: 'agent' | 'installer';
}

const lookAtConsole = (label: string): string => `Watch it with \`rackwake node console ${label}\`.`;

const OVERRIDE_ADVICE =
  "Enable network boot for that NIC in the firmware, and check that the node's boot mode is the firmware's: many ignore a choice that is made for the other mode.";

const ADVICE: Readonly<Record<Suspicion, (label: string) => string>> = {
  'wrong-mac': (label) =>
    `Give the node a port with the MAC that it boots with. \`baremetal port list --node ${label}\` shows those that it has.`,
  'wrong-vlan': () => 'Put that switch port on the VLAN that Rackwake serves.',
  'powered-off': (label) => `Look for a power or thermal fault with \`rackwake node events ${label}\`.`,
  'boot-override-ignored': () => OVERRIDE_ADVICE,
};

function afterStage(stage: BootStage, device: string, { label, macs, awaited }: Booting): Reading | undefined {
  switch (stage) {
    case 'address':
      return macs.length === 0
        ? {
            cause: 'no-boot-file',
            summary: 'It got an address and no boot file, since none of its ports has pxe_enabled.',
            next: 'Run `baremetal port set --pxe-enabled PORT` for the NIC that it boots with.',
          }
        : {
            cause: 'boot-override-ignored',
            summary:
              'It asked for an address but not for a boot file, as an installed system does. It has booted its disk.',
            next: OVERRIDE_ADVICE,
          };
    case 'offer':
      return {
        cause: 'loader-not-fetched',
        summary: 'It was offered a boot loader, and never fetched it.',
        next: 'Check that no firewall drops TFTP or HTTP, and that no other DHCP server answers first: `rackwake doctor --dhcp` looks for both.',
      };
    case 'loader':
      return {
        cause: 'script-not-fetched',
        summary: 'It fetched the boot loader, which never asked what to boot.',
        next: `Secure Boot may have refused the loader, or it has no driver for this NIC. The boot interface "pxe" uses signed loaders. ${lookAtConsole(label)}`,
      };
    case 'script':
      return {
        cause: 'kernel-not-fetched',
        summary: 'It fetched its boot script, and no kernel from Rackwake.',
        next: `If the kernel is on another server, check that the machine can reach it. ${lookAtConsole(label)}`,
      };
    case 'kernel':
      return {
        cause: awaited === 'agent' ? 'no-agent' : 'no-installer',
        summary: `${device === 'cdrom' ? 'Its BMC read the virtual CD' : 'It fetched the kernel'}, and the ${awaited} never called.`,
        next: `The kernel may lack the NIC's driver or firmware, the machine may be short of memory, or the ramdisk gets no address. ${lookAtConsole(label)}`,
      };
    case 'lookup':
      return awaited === 'installer'
        ? undefined
        : {
            cause: 'agent-silent',
            summary: 'The agent looked up its node, and never sent a heartbeat.',
            next: `Its heartbeats may be refused, as they are for plain HTTP under [agent] require_tls. ${lookAtConsole(label)}`,
          };
    case 'heartbeat':
      return undefined;
  }
}

function unheard({ device, start, entries }: BootTrail, { label, macs }: Booting): Diagnosis {
  const looks = entries.filter(({ detail }) => 'suspicion' in detail);
  const evidence = [start, ...looks];
  if (device === 'cdrom') {
    const next = "Check that the BMC can reach Rackwake's HTTP port, and that its licence includes virtual media.";
    return {
      cause: 'cd-not-read',
      summary: 'It was powered on, and its BMC never read the virtual CD.',
      evidence,
      next,
    };
  }
  const refusal = entries.findLast(({ kind, severity }) => kind === 'dhcp' && severity === 'warning');
  if (refusal)
    return {
      cause: 'no-address',
      summary: 'It asked for an address, and got none from Rackwake.',
      evidence: [start, refusal],
      next: 'Mend what that names.',
    };
  const silence = `It was powered on, and no DHCP request has come from ${macs.join(' or ') || 'it'} since.`;
  for (const cause of SUSPICIONS) {
    const look = looks.find(({ detail }) => detail.suspicion === cause);
    if (look) return { cause, summary: `${silence} ${look.message}.`, evidence, next: ADVICE[cause](label) };
  }
  const next = `Check its cable, its switch port's VLAN, and that its firmware boots from that NIC. \`rackwake doctor\` checks this host. ${lookAtConsole(label)}`;
  return { cause: 'no-dhcp', summary: silence, evidence, next };
}

const BEFORE_LOADER: readonly (BootStage | undefined)[] = ['address', 'offer'];

/** `undefined` once what it boots has taken over. */
export function diagnoseBoot(trail: BootTrail, booting: Booting): Diagnosis | undefined {
  const { start, device, entries } = trail;
  // With a CD to boot from, a request for an address is no progress: it comes from whatever booted instead.
  const reached = device === 'cdrom' && BEFORE_LOADER.includes(trail.reached?.stage) ? undefined : trail.reached;
  const reading = reached && afterStage(reached.stage, device, booting);
  if (reached && !reading) return undefined;
  const missing = entries.findLast(({ detail }) => detail.missing === true);
  if (missing && missing.id >= (reached?.entry.id ?? 0)) {
    const next = '`rackwake doctor` lists the boot files that are missing, and `rackwake setup` makes them.';
    return {
      cause: 'file-missing',
      summary: 'It asked for a file that Rackwake could not give.',
      evidence: [start, missing],
      next,
    };
  }
  if (!reached || !reading) return unheard(trail, booting);
  const warnings = entries.filter(({ id, severity }) => id > reached.entry.id && severity === 'warning');
  return { ...reading, evidence: [start, reached.entry, ...warnings.slice(0, 3)] };
}
