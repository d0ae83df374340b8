import { baseUrl, integer } from '../../model/parse.ts';
import { optional, secondsOrOff, setting, text } from './declare.ts';

export const HARDWARE_SETTINGS = {
  hardware: {
    drift_interval: setting(
      secondsOrOff,
      '3600',
      'Seconds between checks of each machine against its profiles. 0 for none.',
    ),
    drift_workers: setting(integer(1, 1000), '128', 'How many machines a conductor checks at once.'),
    files_url: optional(baseUrl, "The machines' listener as BMCs reach it, for firmware that they must fetch."),
    container_runtime: optional(text, '`podman` or `docker`. Without one, tasks that have an `image` are refused.'),
  },
} as const;
