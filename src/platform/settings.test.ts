import { expect, test } from 'vitest';
import { CLIENT_SETTINGS } from './settings/names.ts';
import { SUBNET_SETTINGS } from './settings/netboot.ts';
import { SERVICE_SETTINGS } from './settings/openstack.ts';
import { SETTINGS } from './settings.ts';

const INTRODUCTION = `# Settings

<!-- Made from src/platform/settings.ts. Update it with: npx vitest run settings --update -->

\`rackwake serve --config FILE\` reads an INI file in the form of \`ironic.conf\`. Environment variables override the
file, and flags override both. \`RACKWAKE_API__PORT\` or \`OS_API__PORT\` sets \`port\` in \`[api]\`. At its start the server
names any setting that has no effect here.
`;

const section = ([name, settings]) => {
  const shown = (key, fallback) => (key === 'host' ? "the host's name" : fallback ? `\`${fallback}\`` : '');
  const logsIn = name !== 'swift' && settings.auth_url === SERVICE_SETTINGS.auth_url;
  const own = Object.entries(settings).filter(([key]) => !logsIn || !(key in SERVICE_SETTINGS));
  const rows = own.map(
    ([key, { fallback, help, aliases = [] }]) =>
      `| \`${key}\` | ${shown(key, fallback)} | ${help}${aliases.map((alias) => ` Also \`${alias}\`.`).join('')} |\n`,
  );
  return `\n## \`[${name}]\`\n\n${logsIn ? 'It also takes the keys of `[swift]`, to find its service and log in.\n\n' : ''}| Key | Default | Meaning |\n|---|---|---|\n${rows.join('')}`;
};

test('the reference page lists every setting', async () => {
  const sections = Object.entries({ ...SETTINGS, 'subnet:NAME': SUBNET_SETTINGS, 'client:NAME': CLIENT_SETTINGS }).map(
    section,
  );
  await expect(INTRODUCTION + sections.join('')).toMatchFileSnapshot('../../docs/settings.md');
});
