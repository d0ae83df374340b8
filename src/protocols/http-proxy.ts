import { once } from 'node:events';
import type { IncomingMessage, OutgoingHttpHeaders } from 'node:http';
import http from 'node:http';
import type { RequestOptions } from 'node:https';
import type { Socket } from 'node:net';
import { connect, isIP } from 'node:net';
import type { ConnectionOptions } from 'node:tls';
import { connect as connectTls } from 'node:tls';
import { basicAuthorization, loginIn } from '../model/access.ts';
import { upstream } from '../model/problem.ts';
import { formatDuration } from '../model/time.ts';
import { hostOf, portOf } from '../model/url.ts';

interface Request {
  readonly headers: OutgoingHttpHeaders;
  readonly timeoutMs: number;
  readonly signal?: AbortSignal | undefined;
  readonly tls?: ConnectionOptions | undefined;
}

function addressOf(url: URL): { host: string; port: number; servername: string | undefined } {
  const host = hostOf(url);
  return { host, port: portOf(url), servername: isIP(host) ? undefined : host };
}

const dial = (proxy: URL): Socket =>
  proxy.protocol === 'https:' ? connectTls(addressOf(proxy)) : connect(addressOf(proxy));

function proxyHeaders(proxy: URL): OutgoingHttpHeaders {
  const login = loginIn(proxy);
  return login ? { 'proxy-authorization': basicAuthorization(login) } : {};
}

async function tunnel(target: URL, proxy: URL, { timeoutMs, signal }: Request): Promise<Socket> {
  const path = `${target.hostname}:${portOf(target)}`;
  const headers = { host: path, ...proxyHeaders(proxy) };
  const request = http.request({ method: 'CONNECT', path, headers, signal, createConnection: () => dial(proxy) });
  const timer = setTimeout(
    () => request.destroy(new Error(`the proxy ${proxy.host} was silent for ${formatDuration(timeoutMs)}`)),
    timeoutMs,
  );
  const answer = once(request.end(), 'connect').finally(() => clearTimeout(timer));
  const [{ statusCode = 0 }, socket] = (await answer) as [IncomingMessage, Socket];
  if (statusCode === 200) return socket;
  socket.destroy();
  if (statusCode >= 500) throw new Error(`HTTP ${statusCode} from the proxy ${proxy.host}`);
  throw upstream(
    `The proxy ${proxy.host} refused a connection to ${path} (HTTP ${statusCode}). Check its rules, and the login in its URL.`,
  );
}

/** What makes a request go through a proxy: in a tunnel for HTTPS, and with its whole URL for plain HTTP. */
export async function throughProxy(target: URL, proxy: URL, request: Request): Promise<RequestOptions> {
  const headers = { ...request.headers, host: target.host };
  if (target.protocol === 'https:') {
    const socket = await tunnel(target, proxy, request);
    return { headers, createConnection: () => connectTls({ ...request.tls, ...addressOf(target), socket }) };
  }
  return {
    path: target.origin + target.pathname + target.search,
    headers: { ...headers, ...proxyHeaders(proxy) },
    createConnection: () => dial(proxy),
  };
}
