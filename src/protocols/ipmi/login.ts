import { randomInt } from 'node:crypto';
import type { Deadline } from '../deadline.ts';
import { shareOf } from '../deadline.ts';
import type { Channel } from './channel.ts';
import { COMMANDS, COMPLETION, encodeMessage } from './message.ts';
import { decodePacket, encodePacket, PAYLOAD } from './packet.ts';
import type { CipherSuite, Handshake, Privilege } from './rakp.ts';
import {
  bmcProof,
  consoleProof,
  decodeAlgorithms,
  encodeAlgorithms,
  keyProof,
  nonce,
  PRIVILEGES,
  proves,
  RAKP_STATUS,
  uint32,
} from './rakp.ts';
import { responseTo, Session } from './session.ts';
import { Silence } from './waiting.ts';

export interface Login {
  readonly username: string;
  readonly password: string;
  readonly privilege: Privilege;
  readonly bmcKey?: Buffer | undefined;
}

export type RefusalReason = 'version' | 'suite' | 'username' | 'password' | 'bmc-key' | 'privilege' | 'sessions';

/** The BMC answered, and said no. */
export class Refusal extends Error {
  readonly reason: RefusalReason;

  constructor(reason: RefusalReason) {
    super(reason);
    this.reason = reason;
  }
}

const REASON_BY_STATUS: Record<number, RefusalReason> = {
  [RAKP_STATUS.noResources]: 'sessions',
  [RAKP_STATUS.noResourcesForRole]: 'sessions',
  [RAKP_STATUS.invalidRole]: 'privilege',
  [RAKP_STATUS.unauthorisedRole]: 'privilege',
  [RAKP_STATUS.unauthorisedName]: 'username',
  [RAKP_STATUS.invalidIntegrityCheck]: 'password',
};

const THIS_CHANNEL_WITH_V2_DATA = 0x8e;
const LOOK_UP_BY_NAME_ONLY = 0x10;

/**
 * The customary first message. It also tells a BMC that is silent from one that ignores a cipher suite, and makes
 * pyghmi's BMC forget an earlier session from the same port.
 */
async function greet(channel: Channel, login: Login, deadline: Deadline): Promise<void> {
  const command = COMMANDS.getAuthCapabilities;
  const data = Buffer.of(THIS_CHANNEL_WITH_V2_DATA, PRIVILEGES[login.privilege]);
  const payload = encodeMessage({ netFn: command.netFn, code: command.code, sequence: 0, data });
  const { completion } = await channel.exchange(
    {
      doing: 'the first message',
      request: () => encodePacket({ type: PAYLOAD.ipmi, sessionId: 0, sequence: 0, payload, legacy: true }),
      accept: (bytes) => responseTo(command, 0, decodePacket(bytes)?.payload ?? Buffer.alloc(0)),
    },
    deadline,
  );
  if (completion === COMPLETION.invalidField) throw new Refusal('version');
}

async function handshake(channel: Channel, login: Login, suite: CipherSuite, deadline: Deadline): Promise<Handshake> {
  const tag = randomInt(256);
  const consoleId = randomInt(1, 2 ** 32);

  /** Every login message starts with a tag, and its answer with the tag and a status. */
  async function step(type: number, body: Buffer[], answerLength: number): Promise<Buffer> {
    const payload = Buffer.concat([Buffer.of(tag), ...body]);
    const answer = await channel.exchange(
      {
        doing: `the login with cipher suite ${suite.id}`,
        request: () => encodePacket({ type, sessionId: 0, sequence: 0, payload }),
        accept: (bytes) => {
          const packet = decodePacket(bytes);
          if (packet?.type !== type + 1 || packet.payload.length < 2) return undefined;
          if (packet.payload[1] !== RAKP_STATUS.ok) return packet.payload[0] === tag ? packet.payload : undefined;
          return packet.payload.length >= answerLength && packet.payload.readUInt32LE(4) === consoleId
            ? packet.payload
            : undefined;
        },
      },
      deadline,
    );
    const status = answer.readUInt8(1);
    if (status !== RAKP_STATUS.ok) throw new Refusal(REASON_BY_STATUS[status] ?? 'suite');
    return answer;
  }

  const level = PRIVILEGES[login.privilege];
  const opened = await step(
    PAYLOAD.openRequest,
    [Buffer.of(level, 0, 0), uint32(consoleId), encodeAlgorithms(suite)],
    36,
  );
  // Some BMCs say yes to any proposal and answer with the only suite that they have.
  if (decodeAlgorithms(opened.subarray(12)) !== suite) throw new Refusal('suite');

  const bmcId = opened.readUInt32LE(8);
  const consoleRandom = nonce();
  const role = level | LOOK_UP_BY_NAME_ONLY;
  const username = Buffer.from(login.username);
  const prefix = Buffer.concat([Buffer.alloc(3), uint32(bmcId)]);
  const challenge = await step(
    PAYLOAD.rakp1,
    [prefix, consoleRandom, Buffer.of(role, 0, 0, username.length), username],
    40,
  );

  const agreed: Handshake = {
    suite,
    consoleId,
    bmcId,
    consoleRandom,
    role,
    username,
    bmcRandom: challenge.subarray(8, 24),
    guid: challenge.subarray(24, 40),
    password: Buffer.from(login.password),
    bmcKey: login.bmcKey,
  };
  if (!proves(challenge.subarray(40), bmcProof(agreed))) {
    // Saying so frees the half-open session's slot.
    const payload = Buffer.of(tag, RAKP_STATUS.invalidIntegrityCheck, 0, 0, ...uint32(bmcId));
    deadline.signal?.throwIfAborted();
    channel.send(encodePacket({ type: PAYLOAD.rakp3, sessionId: 0, sequence: 0, payload }));
    throw new Refusal('password');
  }
  const confirmation = await step(PAYLOAD.rakp3, [prefix, consoleProof(agreed)], 8);
  if (!proves(confirmation.subarray(8), keyProof(agreed))) throw new Refusal('bmc-key');
  return agreed;
}

async function openWith(channel: Channel, login: Login, suite: CipherSuite, deadline: Deadline): Promise<Session> {
  const session = new Session(channel, await handshake(channel, login, suite, deadline));
  const level = PRIVILEGES[login.privilege];
  // A session starts at the user level, whatever it was opened for.
  if (level <= PRIVILEGES.USER) return session;
  const { completion } = await session.request(COMMANDS.setPrivilege, Buffer.of(level), deadline);
  if (completion === COMPLETION.ok) return session;
  await session.logOut();
  throw new Refusal('privilege');
}

/**
 * Logs in with the first suite that works.
 *
 * The list that a BMC advertises is not asked for. Some name suite 17 and then fail with it, in ways that look like
 * silence or a wrong password (https://github.com/ipmitool/ipmitool/issues/363), so any failure moves on to the next.
 */
export async function logIn(
  channel: Channel,
  login: Login,
  suites: readonly CipherSuite[],
  deadline: Deadline,
): Promise<{ session: Session; suite: CipherSuite }> {
  await greet(channel, login, deadline);
  const failures: (Refusal | Silence)[] = [];
  for (const [index, suite] of suites.entries()) {
    try {
      return { session: await openWith(channel, login, suite, shareOf(deadline, 1 / (suites.length - index))), suite };
    } catch (error) {
      if (!(error instanceof Refusal || error instanceof Silence)) throw error;
      failures.push(error);
    }
  }
  // That one suite is missing says less than what went wrong with the other.
  throw failures.findLast((failure) => failure instanceof Refusal && failure.reason !== 'suite') ?? failures.at(-1);
}
