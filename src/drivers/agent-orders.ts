import type { Settings } from '../platform/settings.ts';

/** The kernel parameters that tell an agent where to report. `origin` is the machines' listener. */
export function agentOrders({ agent, inspector }: Settings, origin: string, inspects: boolean): string[] {
  const api = agent.api_url ?? origin;
  const lldp = inspector.lldp_timeout > 0 ? ['ipa-collect-lldp=1', `ipa-lldp-timeout=${inspector.lldp_timeout}`] : [];
  const inspection = [`ipa-inspection-callback-url=${api}/v1/continue_inspection`, ...lldp];
  return [`ipa-api-url=${api}`, ...(inspects ? inspection : [])];
}
