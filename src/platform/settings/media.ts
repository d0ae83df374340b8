import { baseUrl } from '../../model/parse.ts';
import { optional } from './declare.ts';

export const MEDIA_SETTINGS = {
  deploy: {
    external_http_url: optional(
      baseUrl,
      "Where BMCs fetch virtual media, if not from the machines' listener on the first interface.",
    ),
    external_callback_url: optional(
      baseUrl,
      "Where agents that booted from virtual media call back, if not at the machines' listener on the first interface.",
    ),
  },
} as const;
