import { randomBytes } from 'node:crypto';
import type { Socket } from 'node:dgram';
import type { IpmiBootDevice } from '../protocols/ipmi/boot-flags.ts';
import { BOOT_PARAMETER, CHASSIS_CONTROL, decodeBootFlags } from '../protocols/ipmi/boot-flags.ts';
import type { Message } from '../protocols/ipmi/message.ts';
import { COMMANDS, COMPLETION, isCommand } from '../protocols/ipmi/message.ts';
import type { CipherSuite } from '../protocols/ipmi/rakp.ts';
import { CIPHER_SUITES } from '../protocols/ipmi/rakp.ts';
import { bindUdp, closeUdp, sendUdp } from '../protocols/udp.ts';
import { IpmiServer } from './ipmi-server.ts';

/** What a BMC is wired to. */
export interface Chassis {
  readonly on: boolean;
  powerOn(device: IpmiBootDevice | null): void;
  powerOff(): void;
}

export interface BmcOptions {
  readonly username: string;
  readonly password: string;
  readonly chassis: Chassis;
  readonly guid?: Buffer;
  readonly suites?: readonly CipherSuite[];
}

/** A simulated BMC that speaks IPMI 2.0 on a free loopback port. */
export class SimulatedBmc {
  readonly server: IpmiServer;
  /** Lets a test lose or change what the BMC sends. */
  tamper: (answer: Buffer, request: Buffer) => Buffer | undefined = (answer) => answer;
  readonly #socket: Socket;
  readonly #chassis: Chassis;
  readonly #guid: Buffer;
  #bootFlags: Buffer = Buffer.alloc(5);

  private constructor(
    socket: Socket,
    { chassis, guid = randomBytes(16), suites = CIPHER_SUITES, ...login }: BmcOptions,
  ) {
    this.#socket = socket;
    this.#chassis = chassis;
    this.#guid = guid;
    this.server = new IpmiServer({ ...login, guid, suites, command: (request) => this.#command(request) });
    socket.on('message', (request, peer) => {
      const answer = this.server.answer(request);
      const sent = answer && this.tamper(answer, request);
      if (sent) sendUdp(socket, sent, peer);
    });
  }

  static async start(options: BmcOptions): Promise<SimulatedBmc> {
    return new SimulatedBmc(await bindUdp('127.0.0.1', 0), options);
  }

  get port(): number {
    return this.#socket.address().port;
  }

  close(): Promise<void> {
    return closeUdp(this.#socket);
  }

  #command(request: Message): number[] {
    const [first = 0] = request.data;
    const { ok } = COMPLETION;
    // Device 0x20, firmware 1.0, IPMI 2.0, a chassis device, no manufacturer.
    if (isCommand(request, COMMANDS.getDeviceId)) return [ok, 0x20, 0, 1, 0, 0x02, 0x80, 0, 0, 0, 0, 0];
    if (isCommand(request, COMMANDS.getSystemGuid)) return [ok, ...this.#guid];
    if (isCommand(request, COMMANDS.getChassisStatus)) return [ok, Number(this.#chassis.on), 0, 0];
    if (isCommand(request, COMMANDS.chassisControl)) return [this.#control(first)];
    const isFlags = (first & 0x7f) === BOOT_PARAMETER.flags;
    if (isCommand(request, COMMANDS.getBootOptions))
      return isFlags ? [ok, 1, first, ...this.#bootFlags] : [COMPLETION.invalidField];
    if (!isCommand(request, COMMANDS.setBootOptions)) return [COMPLETION.invalidCommand];
    if (isFlags) this.#bootFlags = Buffer.concat([request.data.subarray(1)], 5);
    return [ok];
  }

  #control(action: number): number {
    const { off, on, cycle, reset, softOff } = CHASSIS_CONTROL;
    const is = (...actions: number[]): boolean => actions.includes(action);
    if (!is(off, on, cycle, reset, softOff)) return COMPLETION.invalidField;
    if (is(cycle, reset) && !this.#chassis.on) return COMPLETION.wrongState;
    if (!is(on)) this.#chassis.powerOff();
    if (!is(off, softOff) && !this.#chassis.on) {
      const { device, persistent } = decodeBootFlags(this.#bootFlags);
      if (!persistent) this.#bootFlags = Buffer.alloc(5);
      this.#chassis.powerOn(device);
    }
    return COMPLETION.ok;
  }
}
