/** Which tasks a stage has, and those that are scripts made from parameters. */
import { own } from '../json.ts';
import { invalid } from '../problem.ts';
import { singleQuoted } from '../shell.ts';
import type { CustomTask } from './content.ts';
import { SCHEMAS } from './content.ts';
import type { Library } from './library.ts';
import type { ToolCommand } from './parameters.ts';
import type { NodeHardware, Params } from './params.ts';
import { vendorName } from './schemas.ts';
import { fileNameOf, variableOf } from './scripts.ts';
import type { StageName } from './stages.ts';
import { BUILT_IN_TASKS, HARDWARE_INSTALL, RAID_INSTALL, STAGES, TOOL_RUNNER } from './stages.ts';

/** All that is declared for one machine. */
export interface Declared {
  readonly library: Library;
  readonly record: NodeHardware;
  readonly params: Params;
}

export const flashMethodOf = (params: Params): 'list' | 'block' => {
  const method = params.get('flash-method');
  return method === 'list-then-block' ? (params.get('flash-list') ? 'list' : 'block') : method;
};

export function flashVendorOf({ params, record }: Declared): string {
  const override = params.get('flash-override-manufacturer');
  return override ? vendorName(override) : (record.identity?.vendor ?? '');
}

/** `flash-discover` gives way to a vendor's own task, where a pack has one. */
export function tasksOf(stage: StageName, declared: Declared): string[] {
  const { params, library } = declared;
  const maker = params.get('flash-override-manufacturer') ?? flashVendorOf(declared);
  const flasher = `${maker}-firmware-flash${flashMethodOf(params) === 'list' ? '-list' : ''}`;
  const listed = params.find(STAGES[stage].list)?.value as string[];
  return listed.map((name) => (name === 'flash-discover' && library.find('task', flasher) ? flasher : name));
}

/** Why the parameters leave a stage out. */
export function skipped(stage: StageName, params: Params): string | undefined {
  const { skip, part, kind } = STAGES[stage];
  if (skip && params.find(skip)?.value === true) return `${skip} is set`;
  const absent = params.get('ipmi/enabled') === false && !params.get('ipmi/configure/no-bmc-fatal');
  return absent && part === 'management' && kind === 'configure' ? 'ipmi/enabled is false' : undefined;
}

const PLACEHOLDER = /\{([a-z][a-z0-9/_-]*)\}/;

/** A parameter in a word becomes a quoted variable, so that its value is never read as shell. */
const wordOf = (word: string): string =>
  word
    .split(PLACEHOLDER)
    .map((part, at) => (at % 2 === 1 ? `"\${${variableOf(part)}?}"` : part && singleQuoted(part)))
    .join('');

function linesOf({ command, input, output, exit_codes = {} }: ToolCommand, library: Library): string[] {
  const file = (folder: string, name: string): string => singleQuoted(`${folder}/${fileNameOf(library.nameOf(name))}`);
  const redirects = [input ? ` <${file('params', input)}` : '', output ? ` >${file('outputs', output)}` : ''];
  const cases = Object.entries({ 0: 0, ...exit_codes }).map(
    ([from, to]) => `${from}) ${to === 0 ? ':' : `exit ${to}`} ;;`,
  );
  return [
    `status=0; ${command.map(wordOf).join(' ')}${redirects.join('')} || status=$?`,
    // The tool's own 64 or 128 is no request to us.
    `case $status in ${cases.join(' ')} *) echo "The tool ended with status $status" >&2; exit 1 ;; esac`,
  ];
}

function toolRunner({ params, library }: Declared, stage: StageName): Partial<CustomTask> {
  const commands = own(params.get('tool-runner-commands'), stage);
  if (!commands) throw invalid(`tool-runner-commands has nothing for the stage ${stage}.`);
  const { skip, kind, part } = STAGES[stage];
  const placed = commands.flatMap(({ command }) =>
    command.flatMap((word) => word.split(PLACEHOLDER).filter((_, at) => at % 2 === 1)),
  );
  const done = skip ? [`echo true >outputs/${fileNameOf(skip)}`] : [];
  return {
    script: [...commands.flatMap((command) => linesOf(command, library)), ...done].join('\n'),
    prerequisites: [HARDWARE_INSTALL],
    params: [...placed, ...commands.flatMap(({ input }) => input ?? [])].map((name) => library.nameOf(name)),
    outputs: [...commands.flatMap(({ output }) => output ?? []), ...(skip ? [skip] : [])],
    repeatable: kind !== 'configure',
    destroys_data: kind === 'configure' && part === 'raid',
  };
}

function hardwareInstall({ params, library, record }: Declared): Partial<CustomTask> {
  const vendors = `${record.identity?.vendor}-install`;
  return {
    script: 'ls "$RS_TOOLS"',
    files: params.get('hardware-tools'),
    prerequisites: library.find('task', vendors) ? [vendors] : [],
    repeatable: true,
  };
}

/** The schema lets no name through that JSON or the shell would have to escape. */
const raidInstall = ({ params }: Declared): Partial<CustomTask> => ({
  script: `found=
for tool in ${params.get('raid-usable-utilities').join(' ')}; do
  if command -v "$tool"; then found="$found,\\"$tool\\""; fi
done
echo "[\${found#,}]" >outputs/raid-available-utilities`,
  prerequisites: [HARDWARE_INSTALL],
  outputs: ['raid-available-utilities'],
  repeatable: true,
});

const MADE: Readonly<Record<string, (declared: Declared, stage: StageName) => Partial<CustomTask>>> = {
  [TOOL_RUNNER]: toolRunner,
  [HARDWARE_INSTALL]: hardwareInstall,
  [RAID_INSTALL]: raidInstall,
};

/** `undefined` for a task that is code. */
export function customTask(name: string, stage: StageName, declared: Declared): CustomTask | undefined {
  if (BUILT_IN_TASKS.includes(name)) return undefined;
  const defined = declared.library.find('task', name);
  if (defined) return defined;
  const made = own(MADE, name)?.(declared, stage);
  if (!made) throw invalid(declared.library.missing('task', name).join());
  return SCHEMAS.task.parse({ kind: 'task', name, ...made });
}

/** A custom task, with all the custom tasks that it needs first. */
export function withPrerequisites(name: string, stage: StageName, declared: Declared): CustomTask[] {
  const names = new Set([name]);
  const tasks: CustomTask[] = [];
  for (const each of names) {
    const task = customTask(each, stage, declared);
    if (task) tasks.push(task);
    for (const prerequisite of task?.prerequisites ?? []) names.add(prerequisite);
  }
  return tasks;
}
