import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { invalid } from '../../model/problem.ts';
import { hostPort } from '../../platform/hosts.ts';
import type { Closable } from '../interfaces.ts';

/** What the steps and the listeners of one process tell each other about virtual media. Losing it loses nothing. */
export class MediaDesk implements Closable {
  readonly listeners: Server[] = [];
  /** Nodes whose CD is probably still in. Watching these spares a search of all nodes. */
  readonly watched = new Set<string>();

  /** From the socket, since the port may have been left to the system. */
  get origin(): string {
    const bound = this.listeners[0]?.address() as AddressInfo | null | undefined;
    if (!bound)
      throw invalid(
        'This conductor serves no machines itself. Set [deploy] external_http_url and external_callback_url to a process that does.',
      );
    return `http://${hostPort(bound.address, bound.port)}`;
  }

  async close(): Promise<void> {}
}
