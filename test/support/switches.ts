/** A server whose rounds of discovery the test makes itself. Devices have addresses of their own on loopback. */
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import ssh2 from 'ssh2';
import { onTestFinished } from 'vitest';
import { bmcMatcher, noticeLeases } from '../../src/discovery/match-bmcs.ts';
import { serverMatcher } from '../../src/discovery/match-servers.ts';
import { switchMatcher } from '../../src/discovery/match-switches.ts';
import { lookFor } from '../../src/discovery/rounds.ts';
import { parseIpv4 } from '../../src/model/ipv4.ts';
import { answerDhcp } from '../../src/netboot/dhcp.ts';
import { OPTION } from '../../src/protocols/dhcp/packet.ts';
import { newSshKey } from '../../src/protocols/ssh/first-contact.ts';
import { findmeDocument } from '../../src/sim/switch/findme.ts';
import { SimulatedSwitch } from '../../src/sim/switch/switch.ts';
import { mac, packet, wanting } from './dhcp.ts';
import { ON_LOOPBACK, testServer } from './server.ts';

export async function discoveryBench(
  values = {},
  folder?,
  net = `127.${randomInt(1, 255)}.${randomInt(256)}`,
  start = testServer,
) {
  const server = await start(
    {
      ...ON_LOOPBACK,
      'dhcp.enabled': false,
      'subnet:lab.cidr': '127.0.0.0/8',
      'subnet:lab.range': `${net}.100-${net}.199`,
      'discovery.round_seconds': 0,
      'discovery.tries': 1,
      ...values,
    },
    folder,
  );
  const { services, ok } = server;
  const site = {
    services,
    traffic: { note() {}, stranger() {} },
    address: parseIpv4('127.0.0.1'),
    httpOrigin: 'http://server',
  };
  const dhcp = (type, number, options = []) => answerDhcp(site, packet(type, number, { options }));

  /** Device `number` takes the address that ends in 100 + `number`. */
  async function lease(number, { serial = `SN${number}`, hostName = '' } = {}) {
    const address = `${net}.${100 + number}`;
    await dhcp('request', number, [...wanting(address), [OPTION.hostName, Buffer.from(hostName)]]);
    const device = { address, mac: mac(number), serial };
    const http = async (path, body?) => {
      const options = { method: body === undefined ? 'GET' : 'POST', localAddress: device.address, agent: false };
      const [response] = await once(request(server.machineUrls[0] + path, options).end(body), 'response');
      return response.statusCode === 200 ? text(response) : response.resume().statusCode;
    };
    return Object.assign(device, { http, ask: () => http('/ztp/findme', findmeDocument(device)) });
  }

  let parents = 0;
  return {
    ...server,
    net,
    dhcp,
    lease,
    async parent(name, options = {}, fields = {}) {
      const simulated = await SimulatedSwitch.start({ address: `${net}.${200 + parents++}`, ...options });
      onTestFinished(() => simulated.close());
      await ok('POST', '/api/switches', { name, ...simulated.definition, ...fields });
      return simulated;
    },
    define: (name, parent, parent_port, fields = {}) =>
      ok('POST', '/api/switches', { name, parent, parent_port, ...fields }),
    show: (name) => ok('GET', `/api/switches/${name}`),
    unmatched: async () => (await ok('GET', '/api/discovery')).devices,
    reservations: async () =>
      Object.fromEntries(
        (await ok('GET', '/api/addresses')).addresses
          .filter(({ kind }) => kind === 'reserved')
          .map(({ mac, address }) => [mac, address]),
      ),
    async round(signal?) {
      await noticeLeases(services);
      for (const matcher of [switchMatcher, serverMatcher, bmcMatcher]) await lookFor(services, matcher, signal);
    },
    async applyPlan(path, body) {
      const plan = await ok('POST', `${path}/plan`, body);
      await ok('POST', `${path}/apply`, { ...body, digest: plan.digest });
      return plan.changes.map(({ subject, summary }) => `${subject}: ${summary}`);
    },
  };
}

/** A stand-in for a switch's sshd. It lets in whom `admits` does, and `reply` gives each command's output, its exit status, or an Error to print and fail with. */
export async function standInSshd(address, reply = () => '', port = 0, admits = (_attempt) => true, key = newSshKey()) {
  const ran = [];
  const clients = new Set();
  const server = new ssh2.Server({ hostKeys: [key.private] }, (client) => {
    clients.add(client.on('error', () => {}));
    client.on('authentication', (attempt) => (admits(attempt) ? attempt.accept() : attempt.reject()));
    client.on('session', (accept) =>
      accept().on('exec', async (start, _, { command }) => {
        const channel = start();
        let input = '';
        channel.on('data', (chunk) => {
          input += chunk;
        });
        await once(channel, 'end');
        ran.push({ command, input });
        const answer = reply(command, input) ?? '';
        if (answer instanceof Error) await new Promise((resolve) => channel.stderr.write(answer.message, resolve));
        channel.write(typeof answer === 'string' ? answer : '');
        channel.exit(typeof answer === 'string' ? 0 : answer instanceof Error ? 1 : answer);
        channel.end();
      }),
    );
  });
  await once(server.listen(port, address), 'listening');
  const close = () => {
    for (const client of clients) client.end();
    return new Promise((resolve) => server.close(resolve));
  };
  onTestFinished(close);
  return { port: server.address().port, key, hostKey: key.public, ran, close };
}
