import { randomBytes } from 'node:crypto';
import type { Socket } from 'node:dgram';
import type { IpmiBootDevice } from '../protocols/ipmi/boot-flags.ts';
import { BOOT_PARAMETER, CHASSIS_CONTROL, decodeBootFlags } from '../protocols/ipmi/boot-flags.ts';
import { REPORTS_IDENTIFY } from '../protocols/ipmi/chassis.ts';
import type { Message } from '../protocols/ipmi/message.ts';
import { COMMANDS, COMPLETION, isCommand } from '../protocols/ipmi/message.ts';
import type { CipherSuite } from '../protocols/ipmi/rakp.ts';
import { CIPHER_SUITES } from '../protocols/ipmi/rakp.ts';
import { bindUdp, closeUdp, sendUdp } from '../protocols/udp.ts';
import { SimulatedRecords } from './ipmi-records.ts';
import { SimulatedSerial } from './ipmi-serial.ts';
import type { SessionEnd } from './ipmi-server.ts';
import { IpmiServer } from './ipmi-server.ts';

/** What a BMC is wired to. */
export interface Chassis {
  readonly on: boolean;
  powerOn(device: IpmiBootDevice | null): void;
  powerOff(): void;
}

interface BmcOptions {
  readonly username: string;
  readonly password: string;
  readonly chassis: Chassis;
  readonly guid?: Buffer;
  readonly suites?: readonly CipherSuite[];
  /** By default 127.0.0.1, and a free port. */
  readonly host?: string;
  readonly port?: number;
}

const LIT_UNTIL_TURNED_OFF = 0x20;
const FAN_FAULT = 0x08;

/** A simulated BMC that speaks IPMI 2.0. */
export class SimulatedBmc {
  readonly server: IpmiServer;
  readonly records: SimulatedRecords = new SimulatedRecords();
  readonly serial: SimulatedSerial;
  /** What has been done to it, and the faults that it has. */
  readonly state = { interrupts: 0, resets: 0, identifying: false, fanFault: false, ignoresOverride: false };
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
    this.serial = new SimulatedSerial(this.port);
    this.server = new IpmiServer({
      ...login,
      guid,
      suites,
      command: (request, session) => this.#command(request, session),
      closed: (id) => this.serial.release(id),
      serial: (payload, session) => this.serial.receive(payload, session),
    });
    socket.on('message', (request, peer) => {
      const send = (packet: Buffer | undefined): void => {
        const sent = packet && this.tamper(packet, request);
        if (sent) sendUdp(socket, sent, peer);
      };
      send(this.server.answer(request, send));
    });
  }

  static async start(options: BmcOptions): Promise<SimulatedBmc> {
    return new SimulatedBmc(await bindUdp(options.host ?? '127.0.0.1', options.port ?? 0), options);
  }

  get port(): number {
    return this.#socket.address().port;
  }

  close(): Promise<void> {
    this.serial.drop();
    return closeUdp(this.#socket);
  }

  /** Restarts the BMC, which the machine does not notice. */
  reset(): void {
    this.state.resets++;
    this.server.forgetSessions();
    this.serial.drop();
  }

  #command(request: Message, session: SessionEnd): number[] {
    const [first = 0] = request.data;
    const { ok } = COMPLETION;
    // Device 0x20, firmware 1.0, IPMI 2.0, a chassis with sensors, their records and a log; no manufacturer.
    if (isCommand(request, COMMANDS.getDeviceId)) return [ok, 0x20, 0, 1, 0, 0x02, 0x87, 0, 0, 0, 0, 0];
    if (isCommand(request, COMMANDS.getSystemGuid)) return [ok, ...this.#guid];
    if (isCommand(request, COMMANDS.getChassisStatus)) {
      const { identifying, fanFault } = this.state;
      const other = REPORTS_IDENTIFY | (identifying ? LIT_UNTIL_TURNED_OFF : 0) | (fanFault ? FAN_FAULT : 0);
      return [ok, Number(this.#chassis.on), 0, other];
    }
    if (isCommand(request, COMMANDS.chassisIdentify)) {
      this.state.identifying = request.data.length === 0 || request.data.some(Boolean);
      return [ok];
    }
    if (isCommand(request, COMMANDS.coldReset) || isCommand(request, COMMANDS.warmReset)) {
      this.reset();
      return [ok];
    }
    if (isCommand(request, COMMANDS.chassisControl)) return [this.#control(first)];
    const isFlags = (first & 0x7f) === BOOT_PARAMETER.flags;
    if (isCommand(request, COMMANDS.getBootOptions))
      return isFlags ? [ok, 1, first, ...this.#bootFlags] : [COMPLETION.invalidField];
    if (!isCommand(request, COMMANDS.setBootOptions)) {
      return (
        this.records.command(request, this.#chassis.on) ??
        this.serial.command(request, session) ?? [COMPLETION.invalidCommand]
      );
    }
    if (isFlags) this.#bootFlags = Buffer.concat([request.data.subarray(1)], 5);
    return [ok];
  }

  #control(action: number): number {
    const { off, on, cycle, reset, interrupt, softOff } = CHASSIS_CONTROL;
    const is = (...actions: number[]): boolean => actions.includes(action);
    if (is(interrupt)) {
      this.state.interrupts++;
      return COMPLETION.ok;
    }
    if (!is(off, on, cycle, reset, softOff)) return COMPLETION.invalidField;
    if (is(cycle, reset) && !this.#chassis.on) return COMPLETION.wrongState;
    if (!is(on)) this.#chassis.powerOff();
    if (!is(off, softOff) && !this.#chassis.on) {
      const { device, persistent } = this.state.ignoresOverride
        ? { device: null, persistent: true }
        : decodeBootFlags(this.#bootFlags);
      if (!persistent) this.#bootFlags = Buffer.alloc(5);
      this.serial.print(`Simulated firmware: booting from ${device ?? 'disk'}\r\n`);
      this.#chassis.powerOn(device);
    }
    return COMPLETION.ok;
  }
}
