/** IPMI requests and responses as they travel inside a packet (IPMI 2.0, section 13.8). */

export interface Command {
  readonly netFn: number;
  readonly code: number;
  readonly name: string;
}

const CHASSIS = 0x00;
const APP = 0x06;

export const COMMANDS = {
  getChassisStatus: { netFn: CHASSIS, code: 0x01, name: 'Get Chassis Status' },
  chassisControl: { netFn: CHASSIS, code: 0x02, name: 'Chassis Control' },
  setBootOptions: { netFn: CHASSIS, code: 0x08, name: 'Set System Boot Options' },
  getBootOptions: { netFn: CHASSIS, code: 0x09, name: 'Get System Boot Options' },
  getDeviceId: { netFn: APP, code: 0x01, name: 'Get Device ID' },
  getSystemGuid: { netFn: APP, code: 0x37, name: 'Get System GUID' },
  getAuthCapabilities: { netFn: APP, code: 0x38, name: 'Get Channel Authentication Capabilities' },
  setPrivilege: { netFn: APP, code: 0x3b, name: 'Set Session Privilege Level' },
  closeSession: { netFn: APP, code: 0x3c, name: 'Close Session' },
  getCipherSuites: { netFn: APP, code: 0x54, name: 'Get Channel Cipher Suites' },
} as const satisfies Record<string, Command>;

export const COMPLETION = {
  ok: 0x00,
  busy: 0xc0,
  invalidCommand: 0xc1,
  timedOut: 0xc3,
  invalidLength: 0xc7,
  invalidField: 0xcc,
  initialising: 0xd2,
  insufficientPrivilege: 0xd4,
  wrongState: 0xd5,
} as const;

const COMPLETION_TEXT: Record<number, string> = {
  [COMPLETION.busy]: 'it is busy',
  [COMPLETION.invalidCommand]: 'it does not know the command',
  [COMPLETION.timedOut]: 'it timed out inside',
  [COMPLETION.invalidLength]: 'the request has the wrong length',
  [COMPLETION.invalidField]: 'it does not take that value',
  [COMPLETION.initialising]: 'it is still starting',
  [COMPLETION.insufficientPrivilege]: 'the user lacks the privilege',
  [COMPLETION.wrongState]: 'it cannot do that in its present state',
};

export function describeCompletion(code: number): string {
  const hex = `completion code 0x${code.toString(16).padStart(2, '0')}`;
  return code in COMPLETION_TEXT ? `${COMPLETION_TEXT[code]} (${hex})` : hex;
}

export interface Message {
  /** Odd in a response. */
  readonly netFn: number;
  readonly code: number;
  /** Six bits that pair a response with its request. */
  readonly sequence: number;
  /** A response's starts with the completion code. */
  readonly data: Buffer;
}

const BMC = 0x20;
const REMOTE_CONSOLE = 0x81;

const checksum = (bytes: Uint8Array): number => -bytes.reduce((sum, byte) => sum + byte, 0) & 0xff;

export function encodeMessage({ netFn, code, sequence, data }: Message): Buffer {
  const [to, from] = netFn & 1 ? [REMOTE_CONSOLE, BMC] : [BMC, REMOTE_CONSOLE];
  const head = Buffer.of(to, netFn << 2);
  const body = Buffer.of(from, sequence << 2, code, ...data);
  return Buffer.of(...head, checksum(head), ...body, checksum(body));
}

export function decodeMessage(bytes: Buffer): Message | undefined {
  if (bytes.length < 7 || checksum(bytes.subarray(0, 3)) !== 0 || checksum(bytes.subarray(3)) !== 0) return undefined;
  return {
    netFn: bytes.readUInt8(1) >> 2,
    sequence: bytes.readUInt8(4) >> 2,
    code: bytes.readUInt8(5),
    data: bytes.subarray(6, -1),
  };
}

export const isCommand = (request: Message, command: Command): boolean =>
  request.netFn === command.netFn && request.code === command.code;
