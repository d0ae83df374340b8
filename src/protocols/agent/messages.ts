/** The protocol of ironic-python-agent, as far as both of our ends need it. Unknown fields pass through. */
import * as z from 'zod';
import type { Symptom } from '../../model/explanation.ts';
import type { Json } from '../../model/json.ts';
import { isObject } from '../../model/json.ts';
import { integer, jsonObject, jsonValue } from '../../model/parse.ts';

export const AGENT_PORT = 9999;
export const VERSION_HEADER = 'X-OpenStack-Ironic-API-Version';
export const RESCUE_USER = 'rescue';

/** The microversions at which the protocol changes. */
export const API_SINCE = {
  tokens: 62,
  /** A heartbeat may carry the agent's own certificate. */
  certificates: 68,
  /** Every conductor this new sends the token when it lists commands, too. */
  tokenOnListing: 96,
} as const;

export const agentStep = z
  .object({
    step: z.string(),
    interface: z.string().default('deploy'),
    /** Higher runs first. 0 runs only when asked for. */
    priority: integer(0).default(0),
    reboot_requested: z.boolean().default(false),
    args: jsonObject.nullish().transform((args) => args ?? {}),
  })
  .catchall(jsonValue);
export type AgentStep = z.output<typeof agentStep>;

export const commandResult = z.object({
  id: z.string(),
  /** Without its prefix: `execute_deploy_step`, not `deploy.execute_deploy_step`. */
  command_name: z.string(),
  command_status: z.enum(['RUNNING', 'SUCCEEDED', 'FAILED', 'CLEAN_VERSION_MISMATCH', 'VERSION_MISMATCH']),
  command_result: jsonValue.nullish(),
  command_error: jsonValue.nullish(),
});
export type CommandResult = z.output<typeof commandResult>;

/** The node as lookup and each step describe it. */
export const agentNode = z.object({
  uuid: z.string(),
  properties: jsonObject.default({}),
  instance_info: jsonObject.default({}),
  driver_internal_info: jsonObject.default({}),
  /** Ironic sends null for a node that has none. */
  target_raid_config: jsonObject.nullish().transform((config) => config ?? {}),
});
export type AgentNode = z.output<typeof agentNode>;

export const lookupAnswer = z.object({
  node: agentNode,
  config: z.object({ heartbeat_timeout: z.number().positive(), agent_token: z.string().nullish() }),
});

const MAX_SENTENCES = 100;

/** What the result of a command or step of our agent says was done. */
export const sentencesIn = (result: Json | undefined): string[] =>
  (isObject(result) ? [result.result].flat() : []).filter((line) => typeof line === 'string').slice(0, MAX_SENTENCES);

/** The stock agent's names for the failures that we tell apart. */
const ERROR_TYPES: Partial<Record<Symptom, string>> = {
  'bad-checksum': 'ImageChecksumError',
  'no-disk': 'DeviceNotFound',
};

export const errorTypeOf = (symptom: Symptom | undefined): string =>
  (symptom && ERROR_TYPES[symptom]) ?? 'CommandExecutionError';

export const symptomOfType = (type: unknown): Symptom | undefined =>
  (Object.keys(ERROR_TYPES) as Symptom[]).find((symptom) => ERROR_TYPES[symptom] === type);
