import { once } from 'node:events';
import { createServer } from 'node:http';
import { onTestFinished } from 'vitest';
import { RedfishClient, serviceUrl } from '../../src/protocols/redfish/client.ts';
import { Machine } from '../../src/protocols/redfish/machine.ts';
import { SimulatedRedfish } from '../../src/sim/redfish/bmc.ts';

export async function simulated(options = {}) {
  const bmc = await SimulatedRedfish.start(options);
  onTestFinished(() => bmc.close());
  return bmc;
}

/** A client's view of one system. Its session is deleted when the test ends. */
export function machineAt(bmc, { system, timeoutMs = 10_000, signal, ...target } = {}) {
  const defaults = { url: serviceUrl(bmc.url), authType: 'auto', trust: true, ...bmc.account };
  const client = new RedfishClient({ ...defaults, ...target });
  onTestFinished(() => client.close());
  return new Machine(client, { timeoutMs, signal }, system);
}

/** A web server on loopback. Resolves with its URL. */
export async function serving(handler) {
  const server = createServer(handler);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return `http://127.0.0.1:${server.address().port}`;
}

export const servingFiles = (files) =>
  serving(({ url, headers }, response) => {
    const file = files[url.split('?')[0].slice(1)];
    if (!file) return response.writeHead(404).end();
    const [, first, last] = /(\d+)-(\d+)/.exec(headers.range ?? '') ?? [];
    const part = first ? file.subarray(Number(first), Number(last) + 1) : file;
    const range = first && { 'content-range': `bytes ${first}-${Number(first) + part.length - 1}/${file.length}` };
    response.writeHead(first ? 206 : 200, { 'content-length': part.length, ...range }).end(part);
  });

/** The requests that could have changed something, other than logins. */
export const writesTo = (bmc, pattern = /./) =>
  bmc.requests.filter(({ method, path }) => method !== 'GET' && !path.includes('Sessions') && pattern.test(path));

export const refusal = (status, MessageId, Message = '') => ({
  status,
  body: { error: { '@Message.ExtendedInfo': [{ MessageId, Message }] } },
});

/** Makes a BMC show a resource differently. */
export function rewrite(bmc, pattern, change) {
  const earlier = bmc.intercept;
  bmc.intercept = (request) => {
    const body = request.method === 'GET' && pattern.test(request.path) && bmc.tree.render(request.path);
    return body ? { status: 200, body: change(structuredClone(body)) } : earlier(request);
  };
}
