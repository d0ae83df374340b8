/** An IPv6 address as sockets take it. Any other host stays as it is. */
export const unbracketed = (host: string): string => host.replace(/^\[|\]$/g, '');

export const hostOf = (url: string | URL): string => unbracketed(new URL(url).hostname);

/** Of an http or https URL. */
export const portOf = ({ port, protocol }: URL): number => Number(port || (protocol === 'https:' ? 443 : 80));

/** Without the look behind, a long run of slashes elsewhere in the text would take quadratic time. */
export const withoutFinalSlashes = (text: string): string => text.replace(/(?<!\/)\/+$/, '');
