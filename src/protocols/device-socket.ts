import type { Socket, SocketType } from 'node:dgram';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { getSystemErrorName } from 'node:util';

// Linux's values.
const FAMILIES = { udp4: { number: 2, addressSize: 16 }, udp6: { number: 10, addressSize: 28 } };
const SOCK_DGRAM = 2;
const SOCK_CLOEXEC = 0o2000000;
const SOL_SOCKET = 1;
const SO_BINDTODEVICE = 25;
const SO_RCVBUFFORCE = 33;
const SET_OPTION = 'int setsockopt(int, int, int, const void *, unsigned int)';

/** The default holds under 200 requests, which a row of racks that is powered on sends while one commit is synced. */
const RECEIVE_BYTES = 2 ** 20;

/**
 * A UDP socket that hears broadcasts on one network interface, and sends its own there.
 *
 * Only a socket bound to 0.0.0.0 hears broadcasts, and `dgram` neither tells which interface a packet came in on
 * nor binds to one. So the C library makes the socket, and `dgram` adopts it.
 */
export async function bindToDevice(device: string, port: number, type: SocketType = 'udp4'): Promise<Socket> {
  if (process.platform !== 'linux') throw new Error('serving DHCP needs Linux');
  const { default: koffi } = await import('koffi');
  const libc = koffi.load(null);
  const call = (signature: string, ...args: unknown[]): number => {
    const result: number = libc.func(signature)(...args);
    if (result >= 0) return result;
    const code = getSystemErrorName(-koffi.errno());
    throw Object.assign(new Error(code), { code });
  };

  const family = FAMILIES[type];
  const fd = call('int socket(int, int, int)', family.number, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  try {
    const name = Buffer.from(`${device}\0`);
    call(SET_OPTION, fd, SOL_SOCKET, SO_BINDTODEVICE, name, name.length);
    const anyAddress = Buffer.alloc(family.addressSize);
    anyAddress.writeUInt16LE(family.number, 0);
    anyAddress.writeUInt16BE(port, 2);
    call('int bind(int, const void *, unsigned int)', fd, anyAddress, anyAddress.length);
  } catch (error) {
    call('int close(int)', fd);
    throw error;
  }

  const socket = createSocket(type);
  const listening = once(socket, 'listening');
  socket.bind({ fd, exclusive: true });
  await listening;
  socket.setBroadcast(true);
  // Without CAP_NET_ADMIN the kernel gives at most net.core.rmem_max.
  if (libc.func(SET_OPTION)(fd, SOL_SOCKET, SO_RCVBUFFORCE, Int32Array.of(RECEIVE_BYTES), 4) < 0)
    socket.setRecvBufferSize(RECEIVE_BYTES);
  return socket;
}
