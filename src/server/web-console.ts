/** The web console's files. They hold no data, so anyone may fetch them: the page logs in to the API by itself. */
import { readFile } from 'node:fs/promises';
import { basename, extname } from 'node:path';
import type { FastifyInstance } from 'fastify';
import { notFound } from '../model/problem.ts';
import { sha256 } from '../platform/hash.ts';
import { sourcePath } from '../platform/installation.ts';

interface File {
  readonly bytes: Buffer;
  readonly etag: string;
}

const TYPES: Readonly<Record<string, string>> = {
  '.html': 'text/html',
  '.js': 'text/javascript',
  '.css': 'text/css',
  '.svg': 'image/svg+xml',
};

/** No script but our own runs, and nothing is fetched from elsewhere. The terminal writes style sheets of its own. */
const HEADERS = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'no-referrer',
  'cache-control': 'no-cache',
};

/** At the first request, so that a server that nobody looks at pays nothing. */
async function build(): Promise<Map<string, File>> {
  const esbuild = await import('esbuild');
  const { outputFiles } = await esbuild.build({
    entryPoints: { app: sourcePath('ui/main.tsx'), style: sourcePath('ui/styles/all.css') },
    outdir: '/',
    write: false,
    bundle: true,
    splitting: true,
    minify: true,
    format: 'esm',
    target: 'es2022',
    // An installed package's own tsconfig is not read.
    jsx: 'automatic',
    jsxImportSource: 'preact',
    logLevel: 'silent',
  });
  await esbuild.stop();
  const files = outputFiles.map(({ path, contents }): [string, Buffer] => [basename(path), Buffer.from(contents)]);
  for (const name of ['index.html', 'icon.svg']) files.push([name, await readFile(sourcePath(`ui/${name}`))]);
  return new Map(files.map(([name, bytes]) => [name, { bytes, etag: `"${sha256(bytes).slice(0, 16)}"` }]));
}

export function addWebConsole(app: FastifyInstance): void {
  let files: Promise<Map<string, File>> | undefined;
  // Relative, for a proxy that puts the API under a path.
  app.get('/ui', (_, reply) => reply.redirect('ui/'));
  app.get<{ Params: { '*': string } }>('/ui/*', async ({ params, headers }, reply) => {
    const name = params['*'] || 'index.html';
    files ??= build().catch((error: unknown) => {
      files = undefined;
      throw error;
    });
    const file = (await files).get(name);
    if (!file) throw notFound('There is no such file.');
    reply.headers({ ...HEADERS, etag: file.etag }).type(`${TYPES[extname(name)]}; charset=utf-8`);
    return headers['if-none-match'] === file.etag ? reply.code(304).send() : file.bytes;
  });
}
