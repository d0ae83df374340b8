import { expect, test } from 'vitest';
import { DPORT, match, rulesetOf, TFTP } from '../../../../test/support/fuzz/printed.ts';
import { judgeFirewall } from './firewall.ts';

const ACCEPT = { accept: null };
const jump = (target) => ({ jump: { target } });
const NO_TEXT = { toString: null };
/** There are 10 to the 15th ways through them. */
const FANNING_OUT = Array.from({ length: 150 }, (_, at) => [`c${at % 15}`, jump(`c${(at % 15) + 1}`)]);

test.each([
  ['no rule', [], 'problem'],
  ['a range that has the port', [['input', match(DPORT, { range: [67, 69] }), ACCEPT]], 'ok'],
  ['a range that lacks it', [['input', match(DPORT, { range: [1, 68] }), ACCEPT]], 'problem'],
  ['a named set', [['input', match(DPORT, '@open'), ACCEPT]], 'warning'],
  [
    'a jump to a chain that accepts',
    [
      ['input', jump('a')],
      ['a', ACCEPT],
    ],
    'ok',
  ],
  ['chains that jump many times to the next', [['input', jump('c0')], ...FANNING_OUT, ['input', ACCEPT]], 'ok'],
  ['a key that is no word', [['input', match({ meta: { key: NO_TEXT } }, 1), ACCEPT]], 'warning'],
  ['a range that has no numbers', [['input', match(DPORT, { range: [NO_TEXT, 1] }), ACCEPT]], 'warning'],
])('a policy of drop with %s', (_, rules, result) => {
  expect(judgeFirewall(rulesetOf(rules), [TFTP])).toMatchObject([{ result }]);
});
