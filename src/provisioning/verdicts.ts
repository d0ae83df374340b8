import { argsFor, offeredStep } from '../drivers/tasks.ts';
import type { InterfaceKind, Node } from '../model/node.ts';
import { INTERFACE_KINDS } from '../model/node.ts';
import { Problem, problemsOf } from '../model/problem.ts';
import { offer, probablyMeant } from '../model/spelling.ts';
import { nameOf } from '../model/task.ts';
import { stepsOffered, templateSteps } from './agenda.ts';
import type { Services } from './services.ts';
import { misspeltKeys } from './validation.ts';

/** A `reason` beside a true result is advice: something that is allowed, and probably a slip. */
interface Verdict {
  readonly result: boolean;
  readonly reason?: string;
}

interface Findings {
  readonly problems: string[];
  readonly advice: string[];
}

/** Steps that agents have. An agent may have more, so a name that is not here is no fault. */
const AGENT_STEPS = [
  'deploy.write_image',
  'deploy.write_archive',
  'deploy.erase_devices_metadata',
  'deploy.inject_files',
  'raid.apply_configuration',
];

async function checkTemplates(kit: Services, node: Node): Promise<Findings> {
  const interfaces = kit.interfacesOf(node);
  const { usesAgent } = interfaces.deploy;
  const known = [...stepsOffered(interfaces, 'deploy').map(nameOf), ...(usesAgent ? AGENT_STEPS : [])];
  const findings: Findings = { problems: [], advice: [] };
  try {
    for (const wanted of await templateSteps(kit.store.read, { kit, node })) {
      const [name, step] = [nameOf(wanted), offeredStep(interfaces, wanted)];
      if (wanted.priority === 0) continue;
      if (step) findings.problems.push(...problemsOf(() => argsFor(step, wanted.args, name)));
      else if (!usesAgent || probablyMeant(name, known)) {
        findings.advice.push(
          `A deploy template names the step ${name}, which the node does not have. ${offer(name, known)}`,
        );
      }
    }
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    findings.problems.push(error.message);
  }
  return findings;
}

/** Whether each interface would work on a node, as far as that can be told without asking its hardware. */
export async function verdictsOn(kit: Services, node: Node): Promise<Partial<Record<InterfaceKind, Verdict>>> {
  const interfaces = kit.interfacesOf(node);
  const templates = await checkTemplates(kit, node);
  const entries = INTERFACE_KINDS.filter((kind) => kind !== 'vendor').map((kind) => {
    const problems = [...interfaces[kind].validate({ kit, node }), ...(kind === 'deploy' ? templates.problems : [])];
    const advice = [...misspeltKeys(kit, node, kind), ...(kind === 'deploy' ? templates.advice : [])];
    const reason = [...problems, ...advice].join(' ');
    return [kind, { result: problems.length === 0, ...(reason && { reason }) }];
  });
  return Object.fromEntries(entries);
}
