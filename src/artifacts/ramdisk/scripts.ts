/** The ramdisk's two shell scripts. All that needs thought is in the agent. */
import { AGENT_PROGRAM, DHCP_HOOK, EXTRA_CERTIFICATES } from '../../protocols/agent/ramdisk-layout.ts';

const INIT = `#!/bin/busybox sh
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin
busybox mkdir -p /proc /sys /dev /run /tmp
busybox mount -t proc proc /proc
busybox --install -s
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mount -t tmpfs tmpfs /run
ip link set lo up

# udev loads the driver for each device by its modalias, now and whenever a slow one turns up.
/lib/systemd/systemd-udevd --daemon --resolve-names=never
udevadm trigger --type=subsystems --action=add
udevadm trigger --type=devices --action=add
udevadm settle --timeout=120

[ -f ${EXTRA_CERTIFICATES} ] && export NODE_EXTRA_CA_CERTS=${EXTRA_CERTIFICATES}
# Each disk that is being overwritten keeps one of these threads busy, and Node has four.
export UV_THREADPOOL_SIZE=64
# The kernel panics if init ends, and that would scroll the agent's last words off the console.
while true; do
  node ${AGENT_PROGRAM}
  sleep 10
done
`;

const ON_LEASE = `#!/bin/busybox sh
# udhcpc runs this with the lease in the environment.
case "$1" in
  deconfig) ip -4 address flush dev "$interface" ;;
  bound)
    ip address add "$ip/$mask" dev "$interface"
    set -- $router
    [ -n "$1" ] && ip route replace default via "$1" dev "$interface"
    for server in $dns; do echo "nameserver $server"; done > /etc/resolv.conf
    ;;
esac
exit 0
`;

export const SCRIPTS: Readonly<Record<string, string>> = { '/init': INIT, [DHCP_HOOK]: ON_LEASE };
