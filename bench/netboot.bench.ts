import { measureDhcp } from './netboot-dhcp.ts';
import { report } from './support.ts';

const dhcp = await measureDhcp();

report(
  { dhcp },
  {
    'DHCP exchanges, against dnsmasq': {
      measured: dhcp.rackwake.completedPerSecond / dhcp.dnsmasq.completedPerSecond,
      atLeast: 2,
    },
    'DHCP exchanges dropped, %': { measured: 100 * dhcp.rackwake.dropped, atMost: 1 },
  },
);
