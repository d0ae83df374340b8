import * as z from 'zod';
import { seconds, setting, text } from './declare.ts';

export const REDFISH_SETTINGS = {
  redfish: {
    auth_type: setting(
      z.enum(['auto', 'session', 'basic']),
      'auto',
      'How to log in to a BMC: `session`, `basic`, or `auto` for a session where one can be had.',
    ),
    verify_ca: setting(
      text,
      'true',
      "For nodes that do not say: `true` to trust this host's CAs, a file or folder of CAs, or `false` for no check.",
    ),
    request_timeout: setting(seconds, '60', 'Seconds that one request may take, with its login and retries.'),
    operation_timeout: setting(seconds, '3600', 'Seconds for one BIOS, RAID or firmware change, with its reboot.'),
    settle_timeout: setting(seconds, '300', 'Seconds for a change to show once the BMC has no more work on it.'),
  },
} as const;
