import { flag } from '../../model/parse.ts';
import { alsoNamed, optional, secondsOrOff, setting, text } from './declare.ts';

export const ANACONDA_SETTINGS = {
  anaconda: {
    default_ks_template: alsoNamed(
      optional(text, 'The path or URL of the kickstart template for nodes that name none. By default a built-in one.'),
      '[kickstart] default_ks_template',
    ),
    insecure_heartbeat: alsoNamed(
      setting(flag, 'false', "The installer's call-backs do not check the certificate of an https `[agent] api_url`."),
      '[kickstart] insecure_heartbeat',
    ),
    shutdown_timeout: setting(
      secondsOrOff,
      '120',
      'Seconds that the installer has to finish and shut down after it reports success, before its power is cut.',
    ),
  },
} as const;
