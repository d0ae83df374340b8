import { hostname } from 'node:os';
import * as z from 'zod';
import { baseUrl, flag, integer } from '../../model/parse.ts';
import { optional, port, setting, text } from './declare.ts';

/** The message never repeats the URL, which holds a password. */
const databaseLocation = text.refine(
  // libpq's other form would be taken for the name of a file to make, password and all.
  (location) => !/:\/\/|(^|\s)(host|dbname|password)\s*=/.test(location) || /^postgres(ql)?:\/\//.test(location),
  "must be a postgres:// URL: Rackwake has a database of its own, and cannot use MySQL, MariaDB or Ironic's tables. Leave it out for the embedded database, or override it with --database",
);

export const SERVER_SETTINGS = {
  DEFAULT: {
    host: setting(text, hostname(), "This conductor's name."),
    debug: setting(flag, 'false', 'Log at `debug`, whatever `log_level` says.'),
    log_level: setting(
      z.enum(['debug', 'info', 'warn', 'error', 'silent']),
      'info',
      '`debug`, `info`, `warn`, `error` or `silent`.',
    ),
  },
  api: {
    host_ip: setting(text, '127.0.0.1', 'Where the API listens. Flag: `--listen`.'),
    port: setting(port, '6385', "The API's port. Flag: `--listen`."),
    public_endpoint: optional(baseUrl, 'The URL that clients use, if a proxy stands in front.'),
    max_limit: setting(integer(1), '1000', 'The most items on one page.'),
  },
  audit: {
    retention_days: setting(integer(1, 36_500), '90', 'Days that an entry of the audit trail is kept.'),
  },
  events: {
    max_entries: setting(integer(1), '100000', 'How many events are kept for readers that resume.'),
  },
  database: {
    connection: optional(
      databaseLocation,
      'A `postgres://` URL. Without it, SQLite in the data folder. Flag: `--database`.',
    ),
    secrets_key_file: optional(text, 'The key that encrypts secrets. Without it, `secrets.key` in the data folder.'),
  },
} as const;
