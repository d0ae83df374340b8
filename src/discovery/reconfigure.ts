/** Runs a switch's script over SSH, first to see what it would change and then to change it. */
import { withSwitch } from '../drivers/switches/ssh.ts';
import { printable } from '../model/json.ts';
import type { Change, Finding, Outcome, Plan } from '../model/plan.ts';
import { change, outcomeOf } from '../model/plan.ts';
import { isOutage, Problem, upstream } from '../model/problem.ts';
import type { Switch } from '../model/switch.ts';
import { historyWith } from '../model/switch.ts';
import { sha256 } from '../platform/hash.ts';
import { sealPlan } from '../platform/seal-plan.ts';
import { SshError } from '../protocols/ssh/client.ts';
import type { Services } from '../provisioning/services.ts';
import { switches } from '../store/switches.ts';
import { reviseSwitch } from './definitions.ts';
import { configurationScript } from './scripts.ts';
import { forEachDevice } from './surveying.ts';

/** Under the time that a client waits. */
const TIMEOUT_MS = { '--check': 25_000, '--force': 80_000 };

interface Pending {
  readonly target: Switch;
  readonly script: string;
  readonly stages: readonly string[];
}

/** Returns the stages that differed. */
async function runScript(
  kit: Services,
  target: Switch,
  script: string,
  mode: keyof typeof TIMEOUT_MS,
): Promise<string[]> {
  const { status, stdout, stderr } = await withSwitch(
    kit.vault,
    target,
    ({ run, asRoot }) => run(`${asRoot}sh -s -- ${mode}`, script),
    { timeoutMs: TIMEOUT_MS[mode], ownKeyFirst: true },
  );
  if (status !== 0)
    throw upstream(printable(stderr.trim().split('\n').at(-1) || `Its script ended with ${status}.`, 500));
  return stdout.split('\n').flatMap((line) => printable(line, 80) || []);
}

function findingOf(subject: string, error: unknown): Finding {
  if (!(error instanceof Problem) || isOutage(error)) throw error;
  return { subject, kind: error instanceof SshError ? error.fault : 'script', message: error.message };
}

export async function planConfiguration(
  kit: Services,
  names: readonly string[],
): Promise<{ plan: Plan; pending: Pending[] }> {
  const results = new Map<string, Pending | Finding>();
  await forEachDevice(new Set(names), async (name) => {
    try {
      const target = await switches.require(kit.store.read, name);
      const script = await configurationScript(kit, target);
      results.set(name, { target, script, stages: await runScript(kit, target, script, '--check') });
    } catch (error) {
      results.set(name, findingOf(name, error));
    }
  });
  const ordered = [...new Set(names)].flatMap((name) => results.get(name) ?? []);
  const pending = ordered.filter((each) => 'stages' in each).filter(({ stages }) => stages.length > 0);
  const changes = pending.flatMap(({ target, stages }): Change[] =>
    stages.map((summary) => change({ subject: target.name, action: 'update', kind: 'stage', summary })),
  );
  const problems = ordered.filter((each) => 'message' in each);
  const premises = pending.map(({ script }) => sha256(script));
  return { plan: sealPlan({ changes, problems, warnings: [] }, premises), pending };
}

export async function applyConfiguration(kit: Services, pending: readonly Pending[]): Promise<Outcome> {
  const failures: Finding[] = [];
  let applied = 0;
  await forEachDevice(pending, async ({ target, script, stages }) => {
    try {
      await runScript(kit, target, script, '--force');
      applied += stages.length;
      await reviseSwitch(kit, target, (now) => ({
        ...{ state: 'configuring', last_error: null, secure_at: Date.now(), secure_failures: 0 },
        history: historyWith(now, `Ran its script over SSH: ${stages.join(', ')}`),
      }));
    } catch (error) {
      const finding = findingOf(target.name, error);
      failures.push(finding);
      await reviseSwitch(kit, target, (now) => ({ history: historyWith(now, `Failed over SSH: ${finding.message}`) }));
    }
  });
  return outcomeOf(applied, failures);
}
