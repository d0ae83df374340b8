import * as z from 'zod';
import { cidrText } from '../../model/ip.ts';
import { commaList, flag, integer, portNumber } from '../../model/parse.ts';
import { scriptName } from '../../model/switch.ts';
import { optional, port, seconds, secondsOrOff, setting, text } from './declare.ts';

const aptLine = z.string().regex(/^deb \P{Cc}+$/u, 'must be lines such as "deb URL SUITE main", with ";" between them');
const aptLines = z
  .string()
  .transform((lines) => lines.split(/[;\n]/).flatMap((line) => line.trim() || []))
  .pipe(z.array(aptLine));

export const DISCOVERY_SETTINGS = {
  discovery: {
    round_seconds: setting(secondsOrOff, '2', 'The pause between two looks at the switches for new devices.'),
    tries: setting(
      integer(1, 10),
      '4',
      'How often a device is looked for, with doubling pauses, before it is unmatched.',
    ),
    snmp_timeout_ms: setting(integer(10, 60_000), '2000', 'How long a switch has for one SNMP request. It gets two.'),
    max_macs_per_port: setting(integer(1), '8', 'A port with more MACs is taken for an uplink.'),
    redfish_port: setting(portNumber, '443', 'Where a factory BMC has Redfish, over HTTPS.'),
    check_serials: setting(flag, 'true', 'Refuse destructive work on a node whose serial number has changed.'),
    findme: setting(flag, 'false', "Answer xCAT's own discovery scripts on the next two ports. Ours needs only HTTP."),
    findme_port: setting(port, '3001', 'The UDP port for `findme`.'),
    status_port: setting(port, '3002', 'The TCP port for `installstatus` lines.'),
    reply_port: setting(portNumber, '3001', 'The TCP port on which a sender of `findme` waits for the answer.'),
    privileged_senders: setting(flag, 'true', 'Take `findme` only from UDP ports below 1000, as xCAT does.'),
  },
  switches: {
    authorized_keys: optional(text, 'A file of public keys whose holders may log in to switches as root.'),
    ssh_from: setting(
      commaList.pipe(z.array(cidrText)),
      '',
      "The networks from which root's keys work. By default all.",
    ),
    repositories: setting(aptLines, '', 'Package sources to add, as apt writes them, with `;` between them.'),
    bridge: setting(
      z.string().regex(/^([A-Za-z][\w-]{0,14})?$/, "must be an interface's name"),
      'bridge',
      'The name of the default bridge. If it is empty, none is made.',
    ),
    chain: setting(commaList.pipe(z.array(scriptName)), '', 'Scripts that every switch runs, before its own.'),
    scripts: optional(text, "The folder that has those scripts. By default the data folder's `switch-scripts/`."),
    install_unit: setting(flag, 'false', 'The script installs itself as a systemd unit, and so runs at every boot.'),
    attempts: setting(
      integer(1, 1000),
      '20',
      'How often a switch asks who it is before it gives up until its next boot.',
    ),
    attempt_seconds: setting(seconds, '30', 'The pause between those attempts.'),
    silence_seconds: setting(seconds, '1800', 'A matched switch whose script reports nothing for so long has failed.'),
  },
} as const;
