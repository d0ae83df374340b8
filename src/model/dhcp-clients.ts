/** The table that says what each kind of DHCP client is told. The first row that matches answers. */
import type * as z from 'zod';
import { parseIpv4 } from './ipv4.ts';
import { textAs } from './parse.ts';

/** `onie` is a URL, wrapped as ONIE wants it in option 125. */
const OPTION_TYPES = ['text', 'ip', 'hex', 'onie'] as const;

export interface ClientOption {
  readonly code: number;
  readonly type: (typeof OPTION_TYPES)[number];
  readonly value: string;
}

/** A client must meet every condition that is not empty, and meets one by fitting any item of it. */
export interface ClientRow {
  readonly name: string;
  /** Beginnings. */
  readonly vendor_class: readonly string[];
  /** Beginnings, after any length byte. */
  readonly user_class: readonly string[];
  readonly architecture: readonly number[];
  readonly asks_for: readonly number[];
  readonly boot_file: string;
  readonly options: readonly ClientOption[];
  readonly max_lease_seconds?: number | undefined;
}

/** What a request says, as far as the table looks. */
export interface Traits {
  readonly vendorClass: string;
  readonly userClass: string;
  readonly architecture: number | undefined;
  readonly asksFor: Uint8Array | undefined;
}

/** As a `boot_file`: whatever suits the client's firmware and its node's boot interface. */
export const LOADER = '{loader}';

/** What DHCP sends switches to, on the machines' HTTP listener. */
export const SWITCH_PATHS = {
  /** Followed by `/` and the platform. Options 114 and 125. */
  onie: '/onie',
  /** The script that Cumulus runs. Option 239. */
  script: '/ztp/script',
  /** SONiC's ZTP document. Option 67. */
  sonic: '/ztp/sonic.json',
} as const;

const INSTALLER = `{http}${SWITCH_PATHS.onie}/{platform}`;
const SCRIPT = `239 text {http}${SWITCH_PATHS.script}`;

/** As they would be written in `[client:NAME]` sections. */
export const BUILT_IN_CLIENTS: Readonly<Record<string, Partial<Record<keyof ClientRow, string>>>> = {
  // It asks for option 239 too, and would run the script that is meant for Cumulus.
  sonic: { user_class: 'SONiC-ZTP', options: `67 text {http}${SWITCH_PATHS.sonic}` },
  onie: { vendor_class: 'onie_vendor', options: `114 text ${INSTALLER}; 125 onie ${INSTALLER}` },
  cumulus: { vendor_class: 'cumulus-linux', options: SCRIPT },
  xnba: { user_class: 'xNBA', boot_file: '{http}/boot.ipxe' },
  ipxe: { user_class: 'iPXE', boot_file: LOADER },
  bios: { architecture: '0', boot_file: LOADER },
  etherboot: { vendor_class: 'Etherboot', boot_file: LOADER },
  uefi: { architecture: '7, 9, 11, 16, 19', boot_file: LOADER },
  ia64: { architecture: '2', boot_file: 'elilo.efi' },
  opal: { architecture: '14', options: '209 text {http}/boot/{mac}/pxelinux.cfg' },
  // After the firmware, since some boot ROMs ask for nearly every option.
  ztp: { asks_for: '239', options: SCRIPT },
  fallback: {},
};

export const matchesAll = (row: ClientRow): boolean =>
  [row.vendor_class, row.user_class, row.architecture, row.asks_for].every(({ length }) => length === 0);

const meets = <T>(items: readonly T[], fits: (item: T) => boolean | undefined): boolean =>
  items.length === 0 || items.some(fits);

export const rowFor = (table: readonly ClientRow[], client: Traits): ClientRow | undefined =>
  table.find(
    (row) =>
      meets(row.vendor_class, (start) => client.vendorClass.startsWith(start)) &&
      meets(row.user_class, (start) => client.userClass.startsWith(start) || client.userClass.startsWith(start, 1)) &&
      meets(row.architecture, (number) => number === client.architecture) &&
      meets(row.asks_for, (code) => client.asksFor?.includes(code)),
  );

const BLANKS = ['http', 'server', 'mac', 'platform'] as const;
export type Blanks = Readonly<Record<(typeof BLANKS)[number], string>>;
const BLANK = new RegExp(`\\{(${BLANKS.join('|')})\\}`, 'g');

export const fillIn = (template: string, blanks: Blanks): string =>
  template.replace(BLANK, (_, name: keyof Blanks) => blanks[name]);

/** In place of a platform that the switch did not name, or named in a way that could not be part of a URL. */
export const ANY_PLATFORM = 'any';

export const platformIn = (vendorClass: string): string =>
  /^onie_vendor:(\w[\w.-]{0,79})$/.exec(vendorClass)?.[1] ?? ANY_PLATFORM;

const isTemplate = (text: string): boolean => /^[ -~]{0,255}$/.test(text) && !/[{}]/.test(text.replace(BLANK, ''));

/** Those that carry the protocol itself. */
const NOT_SETTABLE = [0, 1, 50, 51, 52, 53, 54, 55, 57, 58, 59, 61, 82, 255];
/** With its blanks filled in, it must fit in one length byte. */
const LONGEST_ONIE_URL = 120;

const FITS: Readonly<Record<ClientOption['type'], (value: string) => boolean>> = {
  text: isTemplate,
  ip: (value) => value.split(/[\s,]+/).every((word) => word === '{server}' || parseIpv4(word) !== undefined),
  hex: (value) => /^([\da-f]{2}:?){1,255}$/i.test(value),
  onie: (value) => isTemplate(value) && value.length <= LONGEST_ONIE_URL && !/\{(\w+)\}.*\{\1\}/.test(value),
};

function parseOption(text: string): ClientOption | undefined {
  const [, digits, word, value = ''] = /^(\d{1,3})\s+(\w+)\s+(\S.*)$/.exec(text) ?? [];
  const [code, type] = [Number(digits), OPTION_TYPES.find((each) => each === word)];
  return type && code < 256 && !NOT_SETTABLE.includes(code) && FITS[type](value) ? { code, type, value } : undefined;
}

function parseOptions(text: string): ClientOption[] | undefined {
  const items = text.split(';').flatMap((item) => item.trim() || []);
  const options = items.flatMap((item) => parseOption(item) ?? []);
  return options.length === items.length ? options : undefined;
}

const KNOWN_BLANKS = BLANKS.map((name) => `{${name}}`).join(', ');

export const optionsText: z.ZodType<ClientOption[], string> = textAs(
  parseOptions,
  `a list such as "66 text {server}; 150 ip 192.0.2.1; 43 hex 0601", with no blanks but ${KNOWN_BLANKS} and none of the options ${NOT_SETTABLE.join(', ')}`,
);

export const bootFileText: z.ZodType<string, string> = textAs(
  (text) => (text === LOADER || isTemplate(text) ? text : undefined),
  `${LOADER}, or a name or URL in ASCII with no blanks but ${KNOWN_BLANKS}`,
);
