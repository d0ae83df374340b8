import * as z from 'zod';
import { commaList, httpUrl, integer } from '../../model/parse.ts';
import { optional, setting } from './declare.ts';

export const ROLES = ['api', 'conductor', 'netboot'] as const;

export const CLUSTER_SETTINGS = {
  DEFAULT: {
    roles: setting(
      commaList.pipe(z.array(z.enum(ROLES)).min(1)),
      ROLES.join(),
      'What this process does. Fewer than all need PostgreSQL. Flag: `--role`.',
    ),
  },
  conductor: {
    conductor_group: setting(
      z
        .string()
        .regex(/^[\w.-]{0,255}$/, 'may hold only letters, digits, "_", "-" and "."')
        .toLowerCase(),
      '',
      'The group whose nodes this conductor looks after. On SQLite the one conductor serves every group.',
    ),
    advertise_url: optional(httpUrl, "Where other processes reach this one's `--listen` port, if not at that address."),
    max_concurrent_deploy: setting(
      integer(0),
      '0',
      'The most deploys at once, across all conductors. More wait their turn. 0 is no limit.',
    ),
    max_concurrent_clean: setting(integer(0), '0', 'The same for cleaning.'),
  },
} as const;
