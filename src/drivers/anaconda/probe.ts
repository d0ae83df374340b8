/** A look at what a URL leads to, before a machine is rebooted to find out. */

import { ByteReader } from '../../formats/byte-stream.ts';
import { isLocalFile } from '../../model/image.ts';
import { messageOf, upstream } from '../../model/problem.ts';
import { withoutFinalSlashes } from '../../model/url.ts';
import { download, showUrl } from '../../protocols/http.ts';
import { readAllowedFile } from '../images/local-files.ts';
import { fetchingOf } from '../images/request.ts';
import type { Call } from '../interfaces.ts';

/** `head` is the first bytes of a file, unless we were not to look. */
type Found = { readonly kind: 'tree' } | { readonly kind: 'file'; readonly head: Buffer | undefined };

const HEAD_BYTES = 4096;
const LIMIT_MS = 20_000;

interface Answer {
  readonly status: number;
  readonly type: string;
  readonly head: Buffer;
}

const headOf = (bytes: AsyncIterable<Buffer>): Promise<Buffer> => new ByteReader(bytes).peek(HEAD_BYTES);

async function ask(call: Call, url: string): Promise<Answer> {
  const done = new AbortController();
  const signal = AbortSignal.any([done.signal, call.signal ?? done.signal]);
  const timer = setTimeout(() => done.abort(), LIMIT_MS);
  try {
    const response = await download(url, { timeoutMs: LIMIT_MS, signal }, fetchingOf(call, url).access);
    const head = await headOf(response).finally(() => response.destroy());
    return { status: response.statusCode ?? 0, type: response.headers['content-type'] ?? '', head };
  } catch (error) {
    call.signal?.throwIfAborted();
    throw upstream(
      `Cannot fetch ${showUrl(url)}: ${done.signal.aborted ? 'it does not answer' : messageOf(error)}. If only the machine can reach it, set image_precheck to false.`,
    );
  } finally {
    clearTimeout(timer);
  }
}

/** A server need not list its folders, so a final slash is believed. `field` names the URL in messages. */
export async function probe(call: Call, url: string, field: string): Promise<Found> {
  if (isLocalFile(url)) {
    const bytes = readAllowedFile(call.kit, url, call.signal ?? new AbortController().signal);
    return { kind: 'file', head: await headOf(bytes).finally(() => bytes.return(undefined)) };
  }
  const slash = new URL(url).pathname.endsWith('/');
  if (!fetchingOf(call, url).precheck) return slash ? { kind: 'tree' } : { kind: 'file', head: undefined };
  const { status, type, head } = await ask(call, url);
  if (status === 200 ? type.startsWith('text/html') || (slash && !type) : slash) return { kind: 'tree' };
  if (status === 200) return { kind: 'file', head };
  throw upstream(`${showUrl(url)} answered HTTP ${status}. Check ${field}.`);
}

export function inTree(tree: string, path: string): string {
  return `${withoutFinalSlashes(tree)}/${path}`;
}

/** Throws unless the tree has one of these files. */
export async function assertHolds(call: Call, tree: string, paths: readonly string[], what: string): Promise<void> {
  if (!fetchingOf(call, tree).precheck) return;
  for (const path of paths) if ((await ask(call, inTree(tree, path))).status === 200) return;
  throw upstream(`${showUrl(tree)} is a folder or a web page, but not ${what}: it has no ${paths.join(' and no ')}.`);
}
