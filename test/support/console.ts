import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { onTestFinished } from 'vitest';
import { WebSocket } from 'ws';
import { freePort } from '../../bench/support.ts';

/** Opens a console's WebSocket. A refusal comes back as `{ status, fault }`. */
export function watch(url, node, { protocols = [], query = '', ...options } = {}) {
  const socket = new WebSocket(`${url.replace('http', 'ws')}/api/nodes/${node}/console${query}`, protocols, options);
  onTestFinished(() => socket.terminate());
  const viewer = { socket, output: '', told: [], type: (text) => socket.send(Buffer.from(text)) };
  socket.on('message', (data, isBinary) => {
    if (isBinary) viewer.output += data;
    else viewer.told.push(JSON.parse(data));
  });
  return new Promise((resolve, reject) => {
    socket.on('open', () => resolve(viewer)).on('error', reject);
    socket.on('unexpected-response', async (_, response) => {
      const { error_message } = JSON.parse(Buffer.concat(await response.toArray()));
      resolve({ status: response.statusCode, fault: JSON.parse(error_message).faultstring });
    });
  });
}

export async function watchPort(port) {
  const socket = connect(port, '127.0.0.1');
  onTestFinished(() => socket.destroy());
  const viewer = { socket, output: '' };
  socket.on('data', (data) => {
    viewer.output += data;
  });
  await once(socket, 'connect');
  socket.on('error', () => {});
  return viewer;
}

/** A TCP port that stays taken until `free` is called. The one after it is free. */
export async function takenPort() {
  const server = createServer();
  await once(server.listen(await freePort(2), '127.0.0.1'), 'listening');
  onTestFinished(() => server.close());
  return { port: server.address().port, free: () => new Promise((resolve) => server.close(resolve)) };
}
