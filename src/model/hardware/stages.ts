/** The pipelines, their stages, and the tasks that each stage has unless its parameter says otherwise. */

export interface Stage {
  /** The parameter that lists its tasks. */
  readonly list: string;
  readonly tasks: readonly string[];
  /** `configure` changes hardware. A `hook` runs around that. The others only read, and set parameters. */
  readonly kind: 'inventory' | 'reset' | 'configure' | 'baseline' | 'hook';
  /** The interface under which Ironic's API shows its tasks. */
  readonly part: 'management' | 'bios' | 'raid' | 'firmware' | 'vendor';
  /** The parameter that skips it. */
  readonly skip?: string;
}

const stage = (kind: Stage['kind'], part: Stage['part'], list: string, task?: string, skip?: string): Stage => ({
  kind,
  part,
  list,
  tasks: task ? [task] : [],
  ...(skip && { skip }),
});

export const STAGES = {
  'ipmi-inventory': stage('inventory', 'management', 'ipmi/inventory-tasks', 'ipmi-inventory'),
  'bios-inventory': stage('inventory', 'bios', 'bios-inventory-tasks', 'bios-current-config'),
  'raid-inventory': stage('inventory', 'raid', 'raid-inventory-tasks', 'raid-inventory'),
  'flash-inventory': stage('inventory', 'firmware', 'flash-inventory-tasks', 'flash-inventory'),

  drain: stage('hook', 'vendor', 'drain-tasks'),
  'ipmi-configure': stage('configure', 'management', 'ipmi/configure-tasks', 'ipmi-configure', 'ipmi/skip-config'),
  'ipmi-install-cert': stage(
    'configure',
    'management',
    'ipmi/install-cert-tasks',
    'ipmi-install-cert',
    'ipmi/skip-config',
  ),
  flash: stage('configure', 'firmware', 'flash-tasks', 'flash-discover', 'skip-flash'),
  'raid-enable-encryption': stage(
    'configure',
    'raid',
    'raid-enable-encryption-tasks',
    'raid-enable-encryption',
    'raid-skip-encryption',
  ),
  'raid-configure': stage('configure', 'raid', 'raid-configure-tasks', 'raid-configure', 'raid-skip-config'),
  'bios-configure': stage('configure', 'bios', 'bios-configure-tasks', 'bios-configure', 'bios-skip-config'),
  health: stage('hook', 'vendor', 'health-tasks'),

  'ipmi-baseline': stage('baseline', 'management', 'ipmi/baseline-tasks', 'ipmi-baseline'),
  'bios-baseline': stage('baseline', 'bios', 'bios-baseline-tasks', 'bios-baseline'),
  'raid-baseline': stage('baseline', 'raid', 'raid-baseline-tasks', 'raid-baseline'),
  'flash-baseline': stage('baseline', 'firmware', 'flash-baseline-tasks', 'flash-baseline'),
  'baseline-profile': stage('baseline', 'vendor', 'baseline-profile-tasks', 'baseline-profile'),

  'ipmi-reset': stage('reset', 'management', 'ipmi/reset-tasks', 'ipmi-reset'),
  'bios-reset': stage('reset', 'bios', 'bios-reset-tasks', 'bios-reset'),
  'raid-reset': stage('reset', 'raid', 'raid-reset-tasks', 'raid-reset'),
  'flash-reset': stage('reset', 'firmware', 'flash-reset-tasks', 'flash-reset'),
} as const;

export type StageName = keyof typeof STAGES;
export const STAGE_NAMES = Object.keys(STAGES) as StageName[];

/** What each reset task removes from the node's own parameters. */
export const RESETS: Readonly<Record<string, readonly string[]>> = {
  'ipmi-reset': ['ipmi/skip-config', 'ipmi/password-set-at'],
  'bios-reset': ['bios-skip-config', 'bios-last-attempted-configuration', 'bios-applied-passwords'],
  'raid-reset': ['raid-skip-config', 'raid-skip-encryption'],
  'flash-reset': ['skip-flash', 'flash-list-check-list'],
};

const CONVERGE: readonly StageName[] = [
  'drain',
  'ipmi-configure',
  'ipmi-install-cert',
  'flash',
  'raid-enable-encryption',
  'raid-configure',
  'bios-configure',
  'health',
];
const REBUILD: readonly StageName[] = ['ipmi-reset', 'bios-reset', 'raid-reset', 'flash-reset', ...CONVERGE];
const ofKind = (kind: Stage['kind']): StageName[] => STAGE_NAMES.filter((name) => STAGES[name].kind === kind);

export const PIPELINES = {
  'universal-discover': ofKind('inventory'),
  'universal-hardware': CONVERGE,
  'universal-baseline': ofKind('baseline'),
  'universal-rebuild': REBUILD,
  'universal-maintenance': REBUILD.filter((name) => STAGES[name].part !== 'raid'),
} as const satisfies Record<string, readonly StageName[]>;

export type PipelineName = keyof typeof PIPELINES;
export const PIPELINE_NAMES = Object.keys(PIPELINES) as PipelineName[];

export const configures = (pipeline: PipelineName): boolean =>
  PIPELINES[pipeline].some((name) => STAGES[name].kind === 'configure');

export const TOOL_RUNNER = 'tool-runner';
export const HARDWARE_INSTALL = 'hardware-install';
export const RAID_INSTALL = 'raid-install-tools';

/** The tasks that are code. */
export const BUILT_IN_TASKS: readonly string[] = Object.values(STAGES).flatMap(({ tasks }) => tasks);
