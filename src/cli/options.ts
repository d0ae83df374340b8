/** For an option that may be given several times. */
export const collect = (value: string, earlier: readonly string[] = []): string[] => [...earlier, value];

/** `HOST`, `HOST:PORT`, `[IPV6]:PORT` or a bare IPv6 address. */
export function splitHostPort(text: string): { host: string; port: string | undefined } {
  const [, bracketed, plain, port] = /^(?:\[(.*)\]|([^:]*))(?::([^:]*))?$/.exec(text) ?? [];
  return { host: bracketed ?? plain ?? text, port };
}
