import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { MiB } from '../model/size.ts';
import { renderTemplate } from './template.ts';

const trusted = { ks_options: { url: 'http://[::1]/x', note: '# two words' } };
const render = (source, vars = {}, limits = undefined) =>
  renderTemplate(source, { trusted, supplied: { vars } }, 'T', limits);

test('renders Jinja as a Windows editor saves it, and leaves what is not a print alone', async () => {
  const source = [
    '{# {{ no }} #}{% raw %}{{ raw }}{% endraw %} {{ ks_options.url }} {{ ks_options.note }}',
    '{% for n in range(2) %}  {{- "d%02d"|format(n) -}}  ,{% endfor %} {{ {"a": {"b": "}}"}}.a.b|length }}',
    '{% if vars.make == "Dell Inc." %}{{ vars.make.split(" ")[0]|lower }}{% endif %} {{ "a b"|safe }}',
    '{% macro m(x) %}{{ x|quote }}{% endmacro %}{{ m(vars.make) }} {{ vars.constructor is defined }}',
    '',
  ];
  expect(await render(source.join('\r\n'), { make: 'Dell Inc.' })).toBe(
    '{{ raw }} http://[::1]/x # two words\nd00,d01, 2\ndell a b\nDell\\ Inc. false\n',
  );
});

test('a template that reads nothing of the user prints what it likes', async () => {
  expect(await render('{{ "a; b" }}', { x: ';' })).toBe('a; b');
});

const AWKWARD = ['a b', "it's", '"q"', '$(echo x)', '`echo x`', 'a;b', 'a&b', '#c', '%end', 'back\\', '*', '😀 é', '~'];

test('every print of an awkward value is refused, by its line', async () => {
  const values = [...AWKWARD.slice(0, 9), 'a\n%post'];
  const error = await render(values.map((_, at) => `{{ vars.v[${at}]|upper }}`).join('\n'), { v: values }).catch(
    String,
  );
  expect(error.match(/(?<=line )\d+/g).map(Number)).toEqual(values.map((_, at) => at + 1));
  expect(error).toContain('line 1: {{ vars.v[0]|upper }} would print " ", which could end a word');
  expect(error).toMatch(/line 10: .* a line break/);
});

test('a quoted value is one word to a real shell, and runs nothing even inside double quotes', async () => {
  const v = [...AWKWARD, ''];
  const script = `printf '%s\\n' {{ vars.v|quote }} "{{ vars.v[3]|quote }}"; echo {{ vars.text|b64encode }} | base64 -d`;
  const printed = String(execFileSync('sh', ['-c', await render(script, { v, text: 'x\r\n%end' })]));
  expect(printed).toBe(`${[...v, '$\\(echo\\ x\\)'].join('\n')}\nx\r\n%end`);
});

test.each([
  ['\n{{ ks_options.ulr }}', 'T, line 2: ks_options.ulr is not defined. Did you mean url?'],
  ['{{ vars.a }}{{ vars.missing.deeper }}', 'T, line 1: vars.missing is not defined. Use one of: a, lines, forged.'],
  ['{{ vars.missing|quote }}', 'quote was given a value that is not defined'],
  ['{{ vars.lines|quote }}', 'quote was given a line break'],
  ['{{ vars.forged }}', 'would print'],
  ['{% include "other" %}', 'cannot include'],
  [`echo \${#list}`, '{% raw %}'],
  ['{{ "".__class__.__mro__ }}', 'is not defined'],
  ['{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}', 'too many steps'],
  ['{{ "x" * 2000000 }}', 'renders to more than the limit of 1 MiB'],
  ['{% set n = namespace(s="x" * 9999) %}{% for a in range(99) %}{% set n.s = n.s ~ n.s %}{% endfor %}', 'of memory'],
])('%j is refused', async (source, message) => {
  await expect(render(source, { a: 1, lines: 'a\u2028b', forged: '\u{f000a}' })).rejects.toThrow(message);
});

test('a template that is too large or too slow is refused', async () => {
  await expect(render('x'.repeat(MiB + 1))).rejects.toThrow('T is larger than the limit of 1 MiB.');
  const slow = '{% for a in range(99999) %}{% set b = ("x" * 9999999)|upper %}{% endfor %}';
  await expect(render(slow, {}, { timeMs: 200, memoryBytes: 128 * MiB })).rejects.toThrow('takes longer than');
});
