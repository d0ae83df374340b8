/** IPMI requests and responses as they travel inside a packet (IPMI 2.0, section 13.8). */

export interface Command {
  readonly netFn: number;
  readonly code: number;
  readonly name: string;
  /** The logical unit inside the BMC. 0 unless stated. */
  readonly lun?: number;
  /** Obeying it twice would do harm, so it is never sent again. */
  readonly once?: boolean;
}

const CHASSIS = 0x00;
const SENSOR = 0x04;
const APP = 0x06;
const STORAGE = 0x0a;
const TRANSPORT = 0x0c;

export const COMMANDS = {
  getChassisStatus: { netFn: CHASSIS, code: 0x01, name: 'Get Chassis Status' },
  chassisControl: { netFn: CHASSIS, code: 0x02, name: 'Chassis Control' },
  diagnosticInterrupt: { netFn: CHASSIS, code: 0x02, name: 'the diagnostic interrupt', once: true },
  chassisIdentify: { netFn: CHASSIS, code: 0x04, name: 'Chassis Identify' },
  setBootOptions: { netFn: CHASSIS, code: 0x08, name: 'Set System Boot Options' },
  getBootOptions: { netFn: CHASSIS, code: 0x09, name: 'Get System Boot Options' },
  getReadingFactors: { netFn: SENSOR, code: 0x23, name: 'Get Sensor Reading Factors' },
  getSensorReading: { netFn: SENSOR, code: 0x2d, name: 'Get Sensor Reading' },
  getDeviceId: { netFn: APP, code: 0x01, name: 'Get Device ID' },
  coldReset: { netFn: APP, code: 0x02, name: 'Cold Reset', once: true },
  warmReset: { netFn: APP, code: 0x03, name: 'Warm Reset', once: true },
  getSystemGuid: { netFn: APP, code: 0x37, name: 'Get System GUID' },
  getAuthCapabilities: { netFn: APP, code: 0x38, name: 'Get Channel Authentication Capabilities' },
  setPrivilege: { netFn: APP, code: 0x3b, name: 'Set Session Privilege Level' },
  closeSession: { netFn: APP, code: 0x3c, name: 'Close Session' },
  getChannelInfo: { netFn: APP, code: 0x42, name: 'Get Channel Info' },
  setUserAccess: { netFn: APP, code: 0x43, name: 'Set User Access' },
  getUserAccess: { netFn: APP, code: 0x44, name: 'Get User Access' },
  setUserName: { netFn: APP, code: 0x45, name: 'Set User Name' },
  getUserName: { netFn: APP, code: 0x46, name: 'Get User Name' },
  setUserPassword: { netFn: APP, code: 0x47, name: 'Set User Password' },
  activatePayload: { netFn: APP, code: 0x48, name: 'Activate Payload' },
  deactivatePayload: { netFn: APP, code: 0x49, name: 'Deactivate Payload' },
  getPayloadInstance: { netFn: APP, code: 0x4b, name: 'Get Payload Instance Info' },
  getCipherSuites: { netFn: APP, code: 0x54, name: 'Get Channel Cipher Suites' },
  readFru: { netFn: STORAGE, code: 0x11, name: 'Read FRU Data' },
  getSdrInfo: { netFn: STORAGE, code: 0x20, name: 'Get SDR Repository Info' },
  reserveSdr: { netFn: STORAGE, code: 0x22, name: 'Reserve SDR Repository' },
  getSdr: { netFn: STORAGE, code: 0x23, name: 'Get SDR' },
  getSelInfo: { netFn: STORAGE, code: 0x40, name: 'Get SEL Info' },
  reserveSel: { netFn: STORAGE, code: 0x42, name: 'Reserve SEL' },
  getSelEntry: { netFn: STORAGE, code: 0x43, name: 'Get SEL Entry' },
  clearSel: { netFn: STORAGE, code: 0x47, name: 'Clear SEL' },
  setLanParameter: { netFn: TRANSPORT, code: 0x01, name: 'Set LAN Configuration Parameters' },
  getLanParameter: { netFn: TRANSPORT, code: 0x02, name: 'Get LAN Configuration Parameters' },
} as const satisfies Record<string, Command>;

export const COMPLETION = {
  ok: 0x00,
  busy: 0xc0,
  invalidCommand: 0xc1,
  timedOut: 0xc3,
  reservationLost: 0xc5,
  invalidLength: 0xc7,
  tooManyBytes: 0xca,
  notPresent: 0xcb,
  invalidField: 0xcc,
  initialising: 0xd2,
  insufficientPrivilege: 0xd4,
  wrongState: 0xd5,
} as const;

const COMPLETION_TEXT: Record<number, string> = {
  [COMPLETION.busy]: 'it is busy',
  [COMPLETION.invalidCommand]: 'it does not know the command',
  [COMPLETION.timedOut]: 'it timed out inside',
  [COMPLETION.reservationLost]: 'another program is using the same records',
  [COMPLETION.tooManyBytes]: 'it cannot send that much at once',
  [COMPLETION.notPresent]: 'it has no such sensor or record',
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
  readonly lun?: number | undefined;
  /** Six bits that pair a response with its request. */
  readonly sequence: number;
  /** A response's starts with the completion code. */
  readonly data: Buffer;
}

/** The BMC's own address on its bus. */
export const BMC = 0x20;
const REMOTE_CONSOLE = 0x81;

const checksum = (bytes: Uint8Array): number => -bytes.reduce((sum, byte) => sum + byte, 0) & 0xff;

export function encodeMessage({ netFn, code, lun = 0, sequence, data }: Message): Buffer {
  const head =
    netFn & 1
      ? [REMOTE_CONSOLE, netFn << 2, 0, BMC, (sequence << 2) | lun, code]
      : [BMC, (netFn << 2) | lun, 0, REMOTE_CONSOLE, sequence << 2, code];
  const bytes = Buffer.concat([Buffer.from(head), data], head.length + data.length + 1);
  bytes[2] = checksum(bytes.subarray(0, 2));
  bytes[bytes.length - 1] = checksum(bytes.subarray(3));
  return bytes;
}

export function decodeMessage(bytes: Buffer): Message | undefined {
  if (bytes.length < 7 || checksum(bytes.subarray(0, 3)) !== 0 || checksum(bytes.subarray(3)) !== 0) return undefined;
  const netFn = bytes.readUInt8(1) >> 2;
  return {
    netFn,
    lun: bytes.readUInt8(netFn & 1 ? 4 : 1) & 3,
    sequence: bytes.readUInt8(4) >> 2,
    code: bytes.readUInt8(5),
    data: bytes.subarray(6, -1),
  };
}

export const isCommand = (request: Message, command: Command): boolean =>
  request.netFn === command.netFn && request.code === command.code;

/** Least significant byte first, as IPMI has every number. */
export const uint16 = (value: number): [number, number] => [value & 0xff, (value >> 8) & 0xff];
