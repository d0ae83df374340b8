import type { Settings } from '../platform/settings.ts';

/** The kernel parameters that tell an agent where to report. `origin` is the machines' listener. */
export const agentOrders = (_settings: Settings, origin: string, inspects: boolean): string[] => [
  `ipa-api-url=${origin}`,
  ...(inspects ? [`ipa-inspection-callback-url=${origin}/v1/continue_inspection`] : []),
];
