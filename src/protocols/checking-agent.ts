import https from 'node:https';
import type { Duplex } from 'node:stream';
import type { TLSSocket } from 'node:tls';

type Judge = (socket: TLSSocket, options: https.RequestOptions) => Error | undefined;

/** Judges a peer's certificate in place of Node and at the same moment: before any byte of a request is sent. */
export class CheckingAgent extends https.Agent {
  readonly #judge: Judge;

  constructor(options: https.AgentOptions, judge: Judge) {
    // A resumed session shows no certificate.
    super({ ...options, rejectUnauthorized: false, maxCachedSessions: 0 });
    this.#judge = judge;
  }

  override createConnection(options: https.RequestOptions): Duplex {
    const socket = super.createConnection(options) as TLSSocket;
    return socket.prependOnceListener('secureConnect', () => {
      const error = this.#judge(socket, options);
      if (error) socket.destroy(error);
    });
  }
}
