import { expect, test } from 'vitest';
import { crashingServer } from '../crashes.ts';
import { ON_LOOPBACK } from '../server.ts';
import { simulatedNode } from '../simulated.ts';

export function scenarios() {
  test('one agent inspects, cleans and deploys, and its logs are kept once each time', async () => {
    const settings = { ...ON_LOOPBACK, 'deploy.fast_track': true, 'agent.deploy_logs_collect': 'always' };
    const { move, boots, ok } = await simulatedNode(await crashingServer(settings));
    expect(await move('n', 'inspect', 'provide', 'deploy')).toMatchObject({
      provision_state: 'active',
      last_error: null,
    });
    expect(boots()).toEqual(['pxe', 'disk']);
    expect((await ok('GET', '/api/nodes/n/agent-logs')).logs.map(({ id }) => id)).toEqual([1, 2]);
  });

  test('a rescue whose answer was lost boots the ramdisk again', async () => {
    const { move, boots } = await simulatedNode(await crashingServer(ON_LOOPBACK));
    const node = await move('n', 'adopt', { target: 'rescue', rescue_password: 'let me in' });
    expect(node).toMatchObject({ provision_state: 'rescue', last_error: null });
    // The answer is lost twice: the step is crashed again once it remembers the first reboot.
    expect(boots()).toEqual(['pxe', 'pxe', 'pxe']);
  });
}
