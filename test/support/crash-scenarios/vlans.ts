import { expect, test } from 'vitest';
import { crashingServer } from '../crashes.ts';
import { cabledNode, VLAN_PLAN } from '../switch.ts';

export function scenarios() {
  test("a node is never on our VLAN and a tenant's at once", async () => {
    const server = await crashingServer(VLAN_PLAN);
    const { a, now, wasBridged } = await cabledNode(server, { automated_clean: false });
    for (const id of ['vlan-120', 'vlan-130']) await server.act('POST', 'vifs', { id });
    await server.move('n', 'manage', 'provide', 'deploy');
    expect(now()).toBe('120 130');

    // The switch fails just as the port has joined our VLAN.
    a.fault = (line) => (line.startsWith('copy') && now() === '10 closed' ? '% Flash is full' : undefined);
    expect((await server.move('n', 'rebuild')).provision_state).toBe('deploy failed');
    expect([now(), wasBridged()]).toEqual(['closed closed', false]);
  });
}
