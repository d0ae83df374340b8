// A folder imports only from the rows below its own. docs/architecture.md says what each one does.
const rows = [
  ['cli', 'ui'],
  ['server', 'client'],
  ['api', 'netboot'],
  ['auth', 'site'],
  ['discovery'],
  ['provisioning'],
  ['hardware', 'networking'],
  ['drivers'],
  ['conductor', 'artifacts'],
  ['integrations'],
  ['store'],
  ['formats', 'protocols'],
  ['platform'],
  ['model'],
];
const foundation = rows.slice(-3).flat();

const mayImport = (folder, allowed) => ({
  name: `layer-${folder}`,
  severity: 'error',
  from: { path: `^src/${folder}/` },
  to: { path: '^src/', pathNot: `^src/(${[folder, ...allowed].join('|')})/` },
});

module.exports = {
  forbidden: [
    ...rows.flatMap((row, index) =>
      row.map((folder) => mayImport(folder, [...rows.slice(index + 1).flat(), ...(folder === 'cli' ? ['sim'] : [])])),
    ),
    mayImport('agent', foundation),
    mayImport('sim', [...foundation, 'agent']),
    {
      name: 'known-folders-only',
      severity: 'error',
      from: { path: '^src/', pathNot: `^src/(${[...rows.flat(), 'agent', 'sim'].join('|')})/` },
      to: {},
    },
    {
      name: 'commands-and-console-use-the-client',
      severity: 'error',
      from: { path: '^src/(cli|ui)/', pathNot: '^src/cli/local/' },
      to: { path: '^src/', pathNot: '^src/($1|client|platform|model)/' },
    },
    {
      name: 'model-does-no-io',
      severity: 'error',
      from: { path: '^src/model/' },
      to: { dependencyTypes: ['core'] },
    },
    {
      name: 'only-the-store-speaks-sql',
      severity: 'error',
      from: { path: '^src/', pathNot: '^src/store/' },
      to: { path: 'node_modules/(libsql|pg|mysql2)/' },
    },
    { name: 'no-cycles', severity: 'error', from: {}, to: { circular: true } },
    { name: 'no-unresolved', severity: 'error', from: {}, to: { couldNotResolve: true } },
    {
      name: 'no-development-packages',
      severity: 'error',
      from: {},
      to: { dependencyTypes: ['npm-dev', 'npm-no-pkg'], pathNot: 'node_modules/@types/' },
    },
  ],
  options: {
    exclude: '\\.test\\.ts$',
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'require', 'node', 'default'] },
  },
};
