import { fakeWork } from '../fake.ts';
import type { InspectInterface } from '../interfaces.ts';
import { ALWAYS_VALID } from '../interfaces.ts';
import { agentInspect } from './agent.ts';

export const INSPECT_IMPLEMENTATIONS: Readonly<Record<string, InspectInterface>> = {
  fake: { ...ALWAYS_VALID, inspect: () => fakeWork('Fake inspection') },
  agent: agentInspect,
  // Its name from when a separate service, ironic-inspector, did the work.
  inspector: agentInspect,
};
