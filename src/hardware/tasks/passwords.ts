import { randomInt } from 'node:crypto';

/** The strictest BMCs and controllers want one of each, and take few other signs. */
const CLASSES = ['ABCDEFGHJKLMNPQRSTUVWXYZ', 'abcdefghijkmnopqrstuvwxyz', '23456789', '-_'];

/** IPMI 1.5's limit, which some BMCs still have. */
const PASSWORD_LENGTH = 16;

export function randomPassword(): string {
  const alphabet = CLASSES.join('');
  for (;;) {
    const signs = Array.from({ length: PASSWORD_LENGTH }, () => alphabet.charAt(randomInt(alphabet.length)));
    const isMixed = CLASSES.every((members) => signs.some((sign) => members.includes(sign)));
    // One that starts with a hyphen would be taken for an option.
    if (isMixed && signs[0] !== '-') return signs.join('');
  }
}
