/** Which way to erase a drive. Pure. */
import type { EraseOrders } from './orders.ts';

/** With the journal's name for each. */
export const METHODS = {
  'sanitize-crypto': 'NVMe sanitize (crypto erase)',
  'sanitize-block': 'NVMe sanitize (block erase)',
  'format-crypto': 'NVMe format (crypto erase)',
  'format-data': 'NVMe format (user data erase)',
  'ata-enhanced': 'ATA enhanced secure erase',
  ata: 'ATA secure erase',
  unmap: 'discard (write zeroes)',
  discard: 'discard',
  overwrite: 'overwriting',
  metadata: 'wiping metadata',
} as const;
export type Method = keyof typeof METHODS;

/** The drive's own firmware does these, and they also reach the blocks that it has hidden from the host. */
export const isSecure = (method: Method | undefined): boolean => /^(sanitize|format|ata)/.test(method ?? '');

/** `express` erases only what NVMe can in moments, and wipes the metadata of the rest. */
export type Depth = 'full' | 'express' | 'metadata';

export interface NvmeAbilities {
  readonly sanitizeCrypto: boolean;
  readonly sanitizeBlock: boolean;
  readonly format: boolean;
  readonly formatCrypto: boolean;
  /** Formatting one namespace erases them all, as a sanitize always does. */
  readonly formatsAll: boolean;
}

export interface AtaSecurity {
  readonly enhanced: boolean;
  /** It has a password. */
  readonly enabled: boolean;
  readonly locked: boolean;
  /** The machine's firmware has shut out security commands until the drive next loses power. */
  readonly frozen: boolean;
}

export interface Abilities {
  readonly nvme?: NvmeAbilities | undefined;
  readonly ata?: AtaSecurity | undefined;
  /** `zeroes` if the drive promises that what it discards reads as zeros. Otherwise a discard is only advice. */
  readonly discard?: 'zeroes' | 'advice' | undefined;
  /** Disks that must stay as they are, and that are namespaces of the same NVMe drive. */
  readonly keptSiblings: readonly string[];
}

interface Choice {
  /** Best first. The later ones are for when an earlier one fails. */
  readonly methods: readonly Method[];
  /** Why a better one that the drive has is not among them. */
  readonly remarks: readonly string[];
}

const NONE: Choice = { methods: [], remarks: [] };
const only = (method: Method): Choice => ({ methods: [method], remarks: [] });
const noneBecause = (remark: string): Choice => ({ methods: [], remarks: [remark] });

function sanitizing({ nvme, keptSiblings }: Abilities): Choice {
  if (!nvme?.sanitizeCrypto && !nvme?.sanitizeBlock) return NONE;
  if (keptSiblings.length > 0) return noneBecause(`a sanitize would reach ${keptSiblings.join(', ')}`);
  return only(nvme.sanitizeCrypto ? 'sanitize-crypto' : 'sanitize-block');
}

function formatting({ nvme, keptSiblings }: Abilities): Choice {
  if (!nvme?.format) return NONE;
  if (nvme.formatsAll && keptSiblings.length > 0) return noneBecause(`a format would reach ${keptSiblings.join(', ')}`);
  return only(nvme.formatCrypto ? 'format-crypto' : 'format-data');
}

function ataErasing({ ata }: Abilities): Choice {
  if (!ata) return NONE;
  if (ata.frozen) return noneBecause("the machine's firmware has frozen its ATA security");
  return only(ata.enhanced ? 'ata-enhanced' : 'ata');
}

/** Whoever asks for several random passes has a rule to follow, which a discard would not meet. */
function discarding({ discard }: Abilities, orders: EraseOrders): Choice {
  if (!discard || !orders.discard || orders.randomPasses > 1) return NONE;
  return only(discard === 'zeroes' ? 'unmap' : 'discard');
}

export function chooseMethods(abilities: Abilities, orders: EraseOrders, depth: Depth): Choice {
  const nvme = orders.nvme ? [sanitizing(abilities), formatting(abilities)] : [];
  const ladder = {
    metadata: [only('metadata')],
    express: [...nvme, only('metadata')],
    full: [...nvme, orders.ata ? ataErasing(abilities) : NONE, discarding(abilities, orders), only('overwrite')],
  }[depth];
  return { methods: ladder.flatMap(({ methods }) => methods), remarks: ladder.flatMap(({ remarks }) => remarks) };
}

/** After a failure. Stepping down from a secure erase to less takes the operator's consent. */
export const mayFallBack = (failed: Method, next: Method | undefined, orders: EraseOrders): boolean =>
  next !== undefined && (!isSecure(failed) || isSecure(next) || orders.continueIfSecureFails);
