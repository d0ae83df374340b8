/** The part of the library that we use. It has no types of its own. */
declare module 'net-snmp' {
  export interface Varbind {
    readonly oid: string;
    readonly value: unknown;
  }

  export interface Session {
    getBulk(
      oids: string[],
      nonRepeaters: number,
      maxRepetitions: number,
      done: (error: Error | null, columns?: Varbind[][]) => void,
    ): void;
    on(event: 'error', listener: () => void): Session;
    close(): void;
  }

  const library: {
    readonly Version2c: number;
    readonly SecurityLevel: Readonly<Record<'authNoPriv' | 'authPriv', number>>;
    readonly AuthProtocols: Readonly<Record<string, number>>;
    readonly PrivProtocols: Readonly<Record<'aes', number>>;
    createSession(host: string, community: string, options: object): Session;
    createV3Session(host: string, user: object, options: object): Session;
    isVarbindError(varbind: Varbind): boolean;
  };
  export default library;
}
