/** Paths inside the ramdisk, on which its builder and the agent agree. */

export const AGENT_PROGRAM = '/usr/lib/rackwake/agent.mjs';
export const DHCP_HOOK = '/usr/lib/rackwake/dhcp-hook';
export const EXTRA_CERTIFICATES = '/etc/ssl/certs/ca-certificates.crt';
