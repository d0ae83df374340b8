import { codeOf, invalid, messageOf } from '../model/problem.ts';

export interface Listener {
  /** Such as `DHCP`. */
  readonly service: string;
  readonly protocol: 'tcp' | 'udp';
  /** An address, or an interface's name. */
  readonly host: string;
  readonly port: number;
  /** How the operator moves it elsewhere. */
  readonly setting: string;
}

/** Turns a failure to listen into its cause and the way out. */
export function listenProblem(error: unknown, { service, protocol, host, port, setting }: Listener): Error {
  const finder = `ss -${protocol[0]}lpn 'sport = :${port}'`;
  const privileges = 'Run as root, or grant CAP_NET_BIND_SERVICE (systemd: AmbientCapabilities=CAP_NET_BIND_SERVICE)';
  const causes: Record<string, string> = {
    EADDRINUSE: `another program is using that port. Find it with \`${finder}\` and stop it, or change ${setting}`,
    EACCES: `this user may not open ports below 1024. ${privileges}, or change ${setting}`,
    EPERM: 'this kernel needs CAP_NET_RAW to tie a socket to an interface. Run as root, or grant it',
    EADDRNOTAVAIL: `this host has no such address. Change ${setting}`,
    ENOTFOUND: `that name does not resolve. Change ${setting}`,
  };
  const cause = causes[codeOf(error) ?? ''] ?? messageOf(error);
  return invalid(`Cannot serve ${service} on ${host}, ${protocol.toUpperCase()} port ${port}: ${cause}.`);
}
