import type { ClientRequestArgs } from 'node:http';
import https from 'node:https';
import type { Duplex } from 'node:stream';
import type { TLSSocket } from 'node:tls';

/** Judges a peer's certificate in place of Node and at the same moment: before any byte of a request is sent. */
export class CheckingAgent extends https.Agent {
  readonly #judge: (socket: TLSSocket) => Error | undefined;

  constructor(options: https.AgentOptions, judge: (socket: TLSSocket) => Error | undefined) {
    // A resumed session shows no certificate.
    super({ ...options, rejectUnauthorized: false, maxCachedSessions: 0 });
    this.#judge = judge;
  }

  override createConnection(options: ClientRequestArgs): Duplex {
    const socket = super.createConnection(options) as TLSSocket;
    return socket.prependOnceListener('secureConnect', () => {
      const error = this.#judge(socket);
      if (error) socket.destroy(error);
    });
  }
}
