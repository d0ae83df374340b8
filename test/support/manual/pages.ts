/** The manual's pages, taken apart into prose and fenced examples. */
import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { CHECKOUT } from '../programs.ts';

const FENCE = /^( *)```(.*)\n([\s\S]*?)^\1```$/gm;

/** The first that fits. A fence names at most a language, so files in one language are told apart by their keys. */
const KINDS = [
  ['session', /^(console)?$/, /^\$ /],
  ['shell', /^(sh|bash)$/, /^/],
  ['settings', /^ini$/, /^/],
  ['template', /^jinja$/, /^/],
  ['layout', /^$/, /^clearpart /m],
  ['rules', /^yaml$/, /^(- | {2})actions:/m],
  ['policy', /^yaml$/, /^"?(baremetal|rackwake):/m],
  ['networks', /^yaml$/, /^zones:/m],
  ['site', /^yaml$/, /^(nodes|switches|defaults|chassis):/m],
  ['hardware', /^yaml$/, /^(- )?(params|kind|match):/m],
  ['other', /^/, /^/],
];

function pageOf(path, text) {
  const name = basename(path, '.md');
  const examples = [...text.matchAll(FENCE)].map(({ 1: indent, 2: language, 3: indented, index }) => {
    const body = indented.replace(new RegExp(`^${indent}`, 'gm'), '');
    const [kind] = KINDS.find(([, fence, content]) => fence.test(language) && content.test(body));
    return { page: name, place: `${path}:${text.slice(0, index).split('\n').length}`, kind, text: body };
  });
  const prose = text.replace(FENCE, '');
  if (prose.includes('```')) throw new Error(`${path} has a fence that is not closed.`);
  const spans = [...prose.matchAll(/`([^`]+)`/g)].map(([, span]) => span.replace(/\s+/g, ' ').replaceAll('\\|', '|'));
  const links = [...prose.replace(/`[^`]+`/g, 'code').matchAll(/\]\(([^)]+)\)/g)].map(([, target]) => target);
  // As GitHub makes them.
  const anchors = [...prose.matchAll(/^#+ (.+)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
  return { name, path, text, examples, spans, links, anchors };
}

const inDocs = readdirSync(join(CHECKOUT, 'docs')).filter((file) => file.endsWith('.md'));

export const PAGES = ['README.md', 'CONTRIBUTING.md', ...inDocs.map((file) => `docs/${file}`)].map((path) =>
  pageOf(path, readFileSync(join(CHECKOUT, path), 'utf8')),
);

/** Those of the README and docs/. Of CONTRIBUTING.md, which is about the code, only the prose is checked. */
export const EXAMPLES = PAGES.filter(({ name }) => name !== 'CONTRIBUTING').flatMap(({ examples }) => examples);

/** The text of the one example on a page that has these words. */
export function exampleWith(page, words) {
  const found = EXAMPLES.filter((each) => each.page === page && each.text.includes(words));
  if (found.length !== 1) throw new Error(`${found.length} examples on the page ${page} have "${words}".`);
  return found[0].text;
}
