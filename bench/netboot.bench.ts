import { measureDhcp } from './netboot-dhcp.ts';
import { measureSwitches } from './netboot-switches.ts';
import { report } from './support.ts';

const switches = await measureSwitches();
const dhcp = await measureDhcp();

report(
  { switches, dhcp },
  {
    '500 switches matched, s': { measured: switches.seconds, atMost: 10 },
    'Walks of one parent': { measured: switches.mostWalks, atMost: 5 },
    'DHCP exchanges, against dnsmasq': {
      measured: dhcp.rackwake.completedPerSecond / dhcp.dnsmasq.completedPerSecond,
      atLeast: 2,
    },
    'DHCP exchanges dropped, %': { measured: 100 * dhcp.rackwake.dropped, atMost: 1 },
  },
);
