import { Client } from '../client/client.ts';
import type { ConnectionOptions } from '../client/connection.ts';
import { findConnection } from '../client/connection.ts';
import type { JsonObject } from '../model/json.ts';
import type { Plan } from '../model/plan.ts';
import type { PlanOptions } from './plans.ts';
import { runPlan } from './plans.ts';

export type ClientOptions = ConnectionOptions & { readonly json?: boolean };

export const connect = async (options: ClientOptions): Promise<Client> =>
  new Client(await findConnection(options, process.env));

/** For a pair of routes, `PATH/plan` and `PATH/apply`, that take the same body. */
export async function runPlanAt(path: string, body: JsonObject, options: ClientOptions & PlanOptions): Promise<void> {
  const client = await connect(options);
  const plan = await client.request<Plan>('POST', `${path}/plan`, body);
  await runPlan(plan, options, (digest) => client.request('POST', `${path}/apply`, { ...body, digest }));
}
