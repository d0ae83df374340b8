import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import type { Json, JsonObject } from '../model/json.ts';
import { isObject, own } from '../model/json.ts';
import { parse } from '../model/parse.ts';
import { conflict, invalid, messageOf, notFound, symptomOf } from '../model/problem.ts';
import type { StepKind } from '../model/recipes.ts';
import { maskUrls } from '../model/secrets.ts';
import { newUuid } from '../model/uuid.ts';
import { VERSION } from '../platform/installation.ts';
import type { CommandResult } from '../protocols/agent/messages.ts';
import { agentNode, agentStep, errorTypeOf, sentencesIn } from '../protocols/agent/messages.ts';
import { OTHER_COMMANDS, STEPS } from './steps.ts';
import type { Command, Workshop } from './workshop.ts';

const MANAGER = 'rackwake';
const VERSIONS = { [MANAGER]: VERSION };
const stepParams = z.object({ step: agentStep, node: agentNode });

/** The steps were planned with another release of the agent, before a reboot. */
class VersionMismatch extends Error {}

function stepCommands(kind: StepKind): Record<string, Command> {
  const offered = Object.entries(STEPS[kind]).map(
    ([step, { priority, interface: part = 'deploy', abortable = true }]) => {
      return { step, priority, interface: part, reboot_requested: false, abortable };
    },
  );
  return {
    [`${kind}.get_${kind}_steps`]: {
      background: false,
      run: async () => ({
        [`${kind}_steps`]: { [MANAGER]: offered },
        hardware_manager_version: VERSIONS,
      }),
    },
    [`${kind}.execute_${kind}_step`]: {
      background: true,
      async run(shop, params): Promise<Json> {
        const { step, node } = parse(stepParams, params, 'params');
        if (!isDeepStrictEqual(params[`${kind}_version`] ?? VERSIONS, VERSIONS))
          throw new VersionMismatch(`This agent is version ${VERSION}, and the steps were planned with another.`);
        const known = own(STEPS[kind], step.step);
        if (!known) throw invalid(`This agent has no ${kind} step "${step.step}".`);
        const result = await known.run(shop, node, step.args);
        const outcome = isObject(result) ? result : { result };
        for (const line of sentencesIn(outcome)) shop.log(line);
        // Results are listed at every poll, and arguments may hold secrets or a whole config drive.
        const { args: _, ...named } = step;
        return { [`${kind}_result`]: outcome, [`${kind}_step`]: named };
      },
    },
  };
}

const COMMANDS: Readonly<Record<string, Command>> = {
  ...stepCommands('deploy'),
  ...stepCommands('clean'),
  ...stepCommands('service'),
  ...OTHER_COMMANDS,
};

/** Runs one command at a time, and remembers them all. That list is how a restarted conductor learns what happened. */
export class CommandQueue {
  readonly results: CommandResult[] = [];
  readonly #shop: Workshop;
  readonly #onBackgroundEnd: () => void;
  readonly #commands: Readonly<Record<string, Command>>;
  #retired = false;

  constructor(shop: Workshop, onBackgroundEnd: () => void, more: Readonly<Record<string, Command>> = {}) {
    this.#commands = { ...COMMANDS, ...more };
    this.#shop = shop;
    this.#onBackgroundEnd = onBackgroundEnd;
  }

  /** It has run its last command. */
  get retired(): boolean {
    return this.#retired;
  }

  async execute(name: string, params: JsonObject, wait: boolean): Promise<CommandResult> {
    const command = own(this.#commands, name);
    if (!command) throw notFound(`Unknown command: ${name}`);
    if (this.#retired) throw invalid('This agent takes no more commands.');
    const last = this.results.at(-1);
    if (!command.aside && last?.command_status === 'RUNNING')
      throw conflict(`Agent is busy: executing command ${last.command_name}`);

    const command_name = name.slice(name.indexOf('.') + 1);
    const result: CommandResult = {
      id: newUuid(),
      command_name,
      command_status: 'RUNNING',
      command_result: null,
      command_error: null,
    };
    if (!command.aside) this.results.push(result);
    const finished = this.#run(command, params, result);
    if (wait || !command.background) await finished;
    return result;
  }

  async #run(command: Command, params: JsonObject, result: CommandResult): Promise<void> {
    try {
      result.command_result = await command.run(this.#shop, params);
      result.command_status = 'SUCCEEDED';
      if (command.final) this.#retired = true;
    } catch (error) {
      const details = maskUrls(messageOf(error));
      this.#shop.log(`${result.command_name} failed: ${details}`);
      result.command_error = {
        type: errorTypeOf(symptomOf(error)),
        code: 500,
        message: 'Command execution failed',
        details,
      };
      result.command_status = error instanceof VersionMismatch ? 'CLEAN_VERSION_MISMATCH' : 'FAILED';
    }
    if (command.background) this.#onBackgroundEnd();
  }
}
