import { Client } from '../client/client.ts';
import { findConnection } from '../client/connection.ts';
import type { ClientOptions } from './remote.ts';
import { printJson } from './terminal.ts';

type Options = ClientOptions & { readonly server?: readonly string[] };

async function printFile(path: string, options: Options): Promise<void> {
  const file = await new Client(await findConnection(options, process.env)).request<{ text: string }>('GET', path);
  if (options.json) printJson(file);
  else process.stdout.write(file.text);
}

export const printHosts = (options: Options): Promise<void> => printFile('/api/exports/hosts', options);

export const printDhcpd = ({ server, ...options }: Options): Promise<void> =>
  printFile(`/api/exports/dhcpd${server ? `?server=${encodeURIComponent(server.join())}` : ''}`, options);
