import * as z from 'zod';
import { flag } from '../../model/parse.ts';
import { setting } from './declare.ts';

export const AUTH_SETTINGS = {
  DEFAULT: {
    auth_strategy: setting(
      z.enum(['http_basic', 'noauth']),
      'http_basic',
      '`http_basic` or `noauth`. Flag: `--no-auth`.',
    ),
  },
  api: {
    allow_remote_noauth: setting(
      flag,
      'false',
      'Lets `noauth` listen beyond loopback, where anyone who reaches it can wipe machines.',
    ),
  },
} as const;
