/** Consoles, and the other settings of drivers that have too few for a file of their own. */
import type * as z from 'zod';
import { commaList, flag, integer, textAs } from '../../model/parse.ts';
import { alsoNamed, optional, seconds, setting, text } from './declare.ts';

/** Each range is from its first number up to, and without, its second. */
const portRanges: z.ZodType<(readonly [number, number])[]> = textAs((given) => {
  const ranges = given.split(',').map((range) => {
    const [, from, to] = /^\s*(\d+):(\d+)\s*$/.exec(range) ?? [];
    return [Number(from), Number(to)] as const;
  });
  return ranges.every(([from, to]) => from > 0 && from < to && to <= 65536) ? ranges : undefined;
}, 'ranges of ports such as 10000:20000');

export const CONSOLE_SETTINGS = {
  console: {
    socat_address: setting(text, '127.0.0.1', "Where consoles' TCP ports listen. They ask for no credentials."),
    port_range: optional(portRanges, 'TCP ports for consoles whose node names none, as `10000:20000`.'),
    history_kib: setting(integer(0, 4096), '128', "How much of each console's output is kept. 0 keeps none."),
    keepalive_interval: setting(integer(1, 50), '5', 'Seconds between checks that a BMC still has a console open.'),
  },
  sensor_data: {
    send_sensor_data: alsoNamed(
      setting(flag, 'false', "Read nodes' sensors every so often, and show them in `/metrics`."),
      '[conductor] send_sensor_data',
    ),
    interval: alsoNamed(setting(seconds, '600', 'Seconds between rounds.'), '[conductor] send_sensor_data_interval'),
    workers: alsoNamed(
      setting(integer(1), '32', 'How many BMCs a round asks at once.'),
      '[conductor] send_sensor_data_workers',
    ),
    data_types: alsoNamed(
      setting(commaList, 'ALL', 'Any of temperature, fan, voltage, current, power and other; or ALL.'),
      '[conductor] send_sensor_data_types',
    ),
    enable_for_undeployed_nodes: alsoNamed(
      setting(flag, 'false', 'Also read the nodes that hold no instance.'),
      '[conductor] send_sensor_data_for_undeployed_nodes',
    ),
    enable_for_nodes: setting(flag, 'true', 'Off, no sensors are read, whatever the rest say.'),
  },
  ovirt: {
    address: optional(text, 'The engine of nodes with no `ovirt_address`. The next four apply to this engine alone.'),
    username: setting(text, 'admin@internal', 'For nodes with no `ovirt_username`.'),
    password: optional(text, 'For nodes with no `ovirt_password`.'),
    insecure: setting(flag, 'false', 'For nodes with no `ovirt_insecure`.'),
    ca_file: optional(text, 'For nodes with no `ovirt_ca_file`.'),
  },
} as const;
