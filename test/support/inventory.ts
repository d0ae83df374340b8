import { testServer } from './server.ts';

export const mac = (n) => `52:54:00:00:00:${n.toString(16).padStart(2, '0')}`;
export const at = (minor) => ({ version: `1.${minor}` });
export const set = (path, value) => [{ op: 'add', path, value }];

/** A server with the node `a`. */
export async function withNode(fields = {}) {
  const server = await testServer();
  const { uuid: node_uuid } = await server.enrol({ name: 'a', ...fields });
  return {
    ...server,
    node_uuid,
    status: async (...args) => (await server.call(...args)).status,
    port: (n, more = {}) => server.ok('POST', '/v1/ports', { node_uuid, address: mac(n), ...more }),
    group: (more = {}) => server.ok('POST', '/v1/portgroups', { node_uuid, ...more }),
    async power(target, ident = 'a') {
      await server.ok('PUT', `/v1/nodes/${ident}/states/power`, { target });
      await server.settled(ident);
    },
    stored: async (table) => JSON.stringify(await server.services.store.read.all(`select doc from ${table}`)),
  };
}
