/** Forwarding tables and LLDP neighbours, as switches print them. */
import { printable } from '../model/json.ts';
import type { Mac } from '../model/mac.ts';
import { parseMac } from '../model/mac.ts';
import type { Learned, Neighbour } from '../model/switch-ports.ts';

const wordsOf = (line: string): string[] => printable(line).trim().split(/\s+/);

const vlanIn = (word = ''): number | undefined => (/^[1-9]\d{0,3}$/.test(word) ? Number(word) : undefined);

/** `bridge fdb show`. Permanent entries are the switch's own addresses, and those with a `dst` are behind a tunnel. */
export function parseBridgeFdb(text: string): Learned[] {
  return text.split('\n').flatMap((line) => {
    const [first = '', dev, port, ...flags] = wordsOf(line);
    const mac = parseMac(first);
    return mac && dev === 'dev' && port && !flags.includes('permanent') && !flags.includes('dst')
      ? [{ mac, port, vlan: vlanIn(flags.includes('vlan') ? flags[flags.indexOf('vlan') + 1] : undefined) }]
      : [];
  });
}

/** SONiC's `show mac` and Arista's `show mac address-table`: the port is the first word after the MAC that has a digit, and the VLAN the one before it. */
export function parseMacColumns(text: string): Learned[] {
  return text.split('\n').flatMap((line) => {
    const words = wordsOf(line);
    const at = words.findIndex(parseMac);
    const mac = parseMac(words[at] ?? '');
    const port = words.slice(at + 1).find((word) => /\d/.test(word));
    return mac && port ? [{ mac, port, vlan: vlanIn(words[at - 1]) }] : [];
  });
}

/** `lldpctl -f keyvalue`, in which each neighbour starts with its `via`. */
export function parseLldpctl(text: string): Neighbour[] {
  const found: { port: string; macs: Mac[]; name: string | null }[] = [];
  for (const line of text.split('\n')) {
    const [, port = '', key, value = ''] =
      /^lldp\.([^=]+?)\.(via|chassis\.mac|port\.mac|chassis\.name)=(.*)$/.exec(printable(line, 300).trim()) ?? [];
    if (key === 'via') found.push({ port, macs: [], name: null });
    const [last, mac] = [found.at(-1), parseMac(value)];
    if (last && key === 'chassis.name') last.name = value;
    else if (last && mac) last.macs.push(mac);
  }
  return found;
}
