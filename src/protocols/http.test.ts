import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { connect } from 'node:net';
import { pipeline } from 'node:stream';
import { expect, test } from 'vitest';
import { fileServer, listening } from '../../test/support/images.ts';
import { selfSign } from '../formats/x509.ts';
import { isFor, proxyFor } from '../model/access.ts';
import { download, readBody } from './http.ts';

const get = async (url, access?, tls?) =>
  String(await readBody(await download(url, { timeoutMs: 10_000, tls }, access), 99));
const to = (location) => (response) => response.writeHead(302, { location }).end();
const basic = (text) => `Basic ${btoa(text)}`;

test.each([
  ['in the URL', (url) => [url.replace('//', '//me:p%40ss@'), {}]],
  ['from the settings', (url) => [url, { login: { origin: url, user: 'me', password: 'p@ss' } }]],
])('a login %s follows redirects on its own server only', async (_, given) => {
  const other = await fileServer({ '/c': 'image' });
  const files = { '/b': to(`${other.url}/c`) };
  const own = await fileServer(files);
  files['/a'] = to(`${own.url}/b`);
  const [url, access] = given(own.url);
  expect(await get(`${url}/a`, access)).toBe('image');
  expect([...own.requests, ...other.requests].map(({ headers }) => headers.authorization)).toEqual([
    basic('me:p@ss'),
    basic('me:p@ss'),
    undefined,
  ]);
});

test('a login may go on to HTTPS, but never back', () => {
  const goes = (origin, url) => isFor({ origin, user: '', password: '' }, new URL(url));
  expect([
    goes('http://a.test', 'https://a.test/x'),
    goes('https://a.test', 'http://a.test/x'),
    goes('http://a.test', 'https://a.test:8443/x'),
  ]).toEqual([true, false, false]);
});

test('a redirect cannot lead to a file', async () => {
  const { url } = await fileServer({ '/a': to('file:///image') });
  await expect(get(`${url}/a`)).rejects.toThrow('not an http or https URL');
});

test.each([
  ['.corp.test', 'http://images.corp.test', true],
  ['corp.test', 'http://corp.test', true],
  ['corp.test', 'http://notcorp.test', false],
  ['a.test, *.Corp.test', 'https://x.corp.test', true],
  ['corp.test:8080', 'http://corp.test', false],
  ['corp.test:443', 'https://corp.test', true],
  ['192.0.2.0/24', 'http://192.0.2.7', true],
  ['2.7', 'http://192.0.2.7', false],
  ['2001:db8::1', 'http://[2001:db8::1]:81', true],
  ['*', 'http://any.test', true],
])('with no_proxy %s, %s is reached directly: %s', (noProxy, url, direct) => {
  expect(proxyFor(new URL(url), { httpProxy: 'p', httpsProxy: 'p', noProxy })).toBe(direct ? undefined : 'p');
});

test("plain HTTP gives a proxy the whole URL and the proxy's own login", async () => {
  const proxy = await fileServer({ 'http://127.0.0.1:1/os': 'image' });
  expect(await get('http://127.0.0.1:1/os?v=2', { httpProxy: proxy.url.replace('//', '//u:p@') })).toBe('image');
  expect(proxy.requests).toMatchObject([
    { url: 'http://127.0.0.1:1/os?v=2', headers: { host: '127.0.0.1:1', 'proxy-authorization': basic('u:p') } },
  ]);
});

test("HTTPS goes through a tunnel, in which the server's certificate still counts", async () => {
  const { cert, key } = selfSign('images', ['127.0.0.1']);
  const echo = (request, response) => response.end(String(request.headers['proxy-authorization']));
  const url = await listening(createTlsServer({ cert, key }, echo), 'https');
  const proxy = createServer().on('connect', ({ headers }, client) => {
    if (headers['proxy-authorization'] !== basic('u:p')) return client.end('HTTP/1.1 407 No\r\n\r\n');
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    pipeline(client, connect(Number(new URL(url).port), '127.0.0.1'), client, () => {});
  });
  const anonymous = await listening(proxy);
  const httpsProxy = anonymous.replace('//', '//u:p@');
  expect(await get(url, { httpsProxy }, { ca: cert })).toBe('undefined');
  await expect(get(url, { httpsProxy })).rejects.toThrow('self-signed');
  await expect(get(url, { httpsProxy: anonymous })).rejects.toThrow(/refused a connection .*HTTP 407/);
});
