/** From a BMC's address and credentials to a session, or to a sentence on why there is none. */
import { codeOf, messageOf, Problem } from '../../model/problem.ts';
import { formatDuration } from '../../model/time.ts';
import { hostPort } from '../../platform/hosts.ts';
import type { Deadline } from '../deadline.ts';
import { Channel } from './channel.ts';
import type { Login, RefusalReason } from './login.ts';
import { logIn, Refusal } from './login.ts';
import type { CipherSuite } from './rakp.ts';
import { CIPHER_SUITES } from './rakp.ts';
import type { Session } from './session.ts';
import { Silence } from './waiting.ts';

export interface BmcTarget extends Login {
  readonly host: string;
  readonly port: number;
  /** Use this suite and no other. */
  readonly cipherSuite?: number | undefined;
}

export const nameOf = ({ host, port }: BmcTarget): string => `The BMC at ${hostPort(host, port)}`;

/** `first` is the suite that last worked. */
export async function connect(
  target: BmcTarget,
  deadline: Deadline,
  first?: CipherSuite,
): Promise<{ session: Session; suite: CipherSuite }> {
  const allowed = CIPHER_SUITES.filter((suite) => suite !== first && suite.id === (target.cipherSuite ?? suite.id));
  const channel = await Channel.open(target.host, target.port, deadline);
  try {
    return await logIn(channel, target, first ? [first, ...allowed] : allowed, deadline);
  } catch (error) {
    channel.close();
    throw error;
  }
}

/** A call came to nothing. */
export class BmcFailure extends Problem {
  /** The BMC turned the credentials down. Trying them again and again may lock the account. */
  readonly badLogin: boolean;
  /** The request that got no answer, if that is what happened. */
  readonly unanswered: string | undefined;

  constructor(cause: unknown, target: BmcTarget, timeoutMs: number) {
    const badLogin = cause instanceof Refusal && ['username', 'password', 'bmc-key'].includes(cause.reason);
    const symptom = badLogin ? 'bmc-login' : cause instanceof Refusal ? undefined : 'bmc-silent';
    super('upstream', `${nameOf(target)} ${explain(cause, target, timeoutMs)}`, { symptom });
    this.badLogin = badLogin;
    this.unanswered = cause instanceof Silence ? cause.message : undefined;
  }
}

function explain(error: unknown, { username, privilege, cipherSuite }: BmcTarget, timeoutMs: number): string {
  const refusals: Record<RefusalReason, string> = {
    version: 'does not speak IPMI 2.0. Update its firmware.',
    suite: cipherSuite
      ? `does not take cipher suite ${cipherSuite}. Remove ipmi_cipher_suite, or enable that suite on the BMC.`
      : 'takes neither cipher suite 17 nor 3. Enable one of them on the BMC.',
    username: `has no user "${username}" for IPMI over LAN. Check ipmi_username, and that the user is enabled.`,
    password: `rejected the password of user "${username}". Check ipmi_password.`,
    'bmc-key': 'took the password but has another BMC key (K_G). Check ipmi_hex_kg_key.',
    privilege: `does not give user "${username}" the ${privilege} privilege. Raise the user's limit, or lower ipmi_priv_level.`,
    sessions: 'has no free session. Stop other programs that poll it, or wait a minute for old sessions to end.',
  };
  if (error instanceof Refusal) return refusals[error.reason];
  const advice = 'Check ipmi_address and ipmi_port, that IPMI over LAN is enabled, and that no firewall drops UDP.';
  if (error instanceof Silence) return `did not answer ${error.message} within ${formatDuration(timeoutMs)}. ${advice}`;
  if (codeOf(error) === 'ECONNREFUSED') return `is not there: the host has nothing on that UDP port. ${advice}`;
  return `cannot be reached (${messageOf(error)}). ${advice}`;
}
