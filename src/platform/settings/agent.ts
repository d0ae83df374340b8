import * as z from 'zod';
import { baseUrl, flag, integer } from '../../model/parse.ts';
import { optional, seconds, setting, text } from './declare.ts';

const plainUrl = baseUrl.refine(
  (url) => /^https?:\/\/[\w.:[\]-]+[\w./~-]*$/.test(url),
  'must have no password, query or unusual character',
);

export const AGENT_SETTINGS = {
  agent: {
    api_url: optional(
      plainUrl,
      "Where agents report in place of the machines' listener, such as the API port with TLS.",
    ),
    require_tls: setting(flag, 'false', 'Refuse the heartbeats of an agent that does not serve HTTPS.'),
    verify_ca: setting(
      text,
      'true',
      "What vouches for an HTTPS agent that sends no certificate: `true` (this host's CAs), `false`, or a CA's file.",
    ),
    deploy_logs_collect: setting(
      z.enum(['on_failure', 'always', 'never']),
      'on_failure',
      "When to fetch the agent's logs: `on_failure`, `always` or `never`.",
    ),
    deploy_logs_keep: setting(integer(1, 20), '3', 'Sets of logs kept for each node, of at most 512 KiB each.'),
    post_deploy_get_power_state_retries: setting(
      integer(0, 1000),
      '6',
      'With the next setting, how long an agent has to shut its machine down before the power is cut.',
    ),
    post_deploy_get_power_state_retry_interval: setting(integer(0, 600), '5', 'Seconds for each of those tries.'),
  },
  deploy: {
    fast_track: setting(flag, 'false', 'Keep the agent running between inspection, cleaning and deploy.'),
    fast_track_timeout: setting(seconds, '300', 'Seconds without a heartbeat after which such an agent is rebooted.'),
  },
} as const;
