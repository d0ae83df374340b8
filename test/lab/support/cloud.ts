import { join } from 'node:path';
import { run } from '../../support/programs.ts';

const PEER = join(import.meta.dirname, 'openstack-peer');

/** `prefix` is a command that runs everything, such as `ip netns exec`. The catalog has the API at `base` + 3. */
export function cloudIn(folder, base, prefix = []) {
  const urlOf = (offset) => `http://127.0.0.1:${base + offset}`;
  const curl = (...args) => run([...prefix, 'curl', '-sS', '--fail-with-body', '--noproxy', '*', ...args]);
  const tokens = new Map();

  async function logIn(user) {
    const domain = { id: 'default' };
    const name = user.includes('-') ? user.split('-')[0] : user === 'admin' ? user : 'service';
    const auth = {
      identity: { methods: ['password'], password: { user: { name: user, domain, password: 'password' } } },
      scope: name === 'system' ? { system: { all: true } } : { project: { name, domain } },
    };
    const [head, body] = (await curl('-i', '--json', JSON.stringify({ auth }), `${urlOf(0)}/v3/auth/tokens`)).split(
      '\r\n\r\n',
    );
    return { token: /x-subject-token: (\S+)/i.exec(head)[1], project: JSON.parse(body).token.project?.id };
  }
  const login = (user) => tokens.get(user) ?? tokens.set(user, logIn(user)).get(user);
  const service =
    (root) =>
    async (user, method, path, body?, ...more) => {
      const headers = [
        '-H',
        `x-auth-token: ${(await login(user)).token}`,
        '-H',
        'x-openstack-ironic-api-version: latest',
      ];
      const answer = await curl(
        ...headers,
        '-X',
        method,
        ...(body ? ['--json', JSON.stringify(body)] : []),
        ...more,
        root + path,
      );
      return answer && JSON.parse(answer);
    };
  const glance = service(`${urlOf(1)}/v2`);

  return {
    ...{ base, login, logIn, glance },
    ...{ keystone: service(`${urlOf(0)}/v3`), neutron: service(`${urlOf(2)}/v2.0`), baremetal: service(urlOf(3)) },
    start: (...services) => run([...prefix, PEER, 'start', folder, String(base), ...services]),
    stop: () => run([PEER, 'stop', folder]),
    addNode: (uuid) => run([PEER, 'add-node', folder, uuid]),
    /** A command with a user's `OS_` variables. */
    as: (user, ...command) => [
      ...prefix,
      'bash',
      '-c',
      '. "$0" "$1" && shift && exec "$@"',
      join(folder, 'openrc'),
      user,
      ...command,
    ],
    async upload(user, path, fields = {}) {
      const { id } = await glance(user, 'POST', '/images', { disk_format: 'raw', container_format: 'bare', ...fields });
      await glance(
        user,
        'PUT',
        `/images/${id}/file`,
        undefined,
        '-H',
        'content-type: application/octet-stream',
        '-T',
        path,
      );
      return id;
    },
    /** As `{ 'section.key': value }`. */
    settings(...sections) {
      const login = {
        auth_type: 'password',
        auth_url: urlOf(0),
        username: 'ironic',
        password: 'password',
        project_name: 'service',
        timeout: 120,
      };
      const keys = ['keystone_authtoken', ...sections].flatMap((section) =>
        Object.entries(login).map(([key, value]) => [`${section}.${key}`, value]),
      );
      return { 'DEFAULT.auth_strategy': 'keystone', 'api.port': base + 3, ...Object.fromEntries(keys) };
    },
  };
}
