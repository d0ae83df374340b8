import { bmcAddressesOf, isSameMachine, showBmc } from '../drivers/bmc-address.ts';
import type { JsonObject } from '../model/json.ts';
import { labelOf } from '../model/node.ts';
import { invalid, Problem, upstream } from '../model/problem.ts';
import type { ApiNode, Client } from './client.ts';
import type { Watcher } from './journeys.ts';
import { move } from './journeys.ts';

/** One word for a table, or none. */
export const bmcOf = (node: ApiNode): string => bmcAddressesOf(node).map(showBmc)[0] ?? '';

interface Enrolment {
  readonly node: JsonObject;
  readonly macs: readonly string[];
  /** To reserve for the first MAC. */
  readonly address?: string | undefined;
}

/** Two nodes with one BMC are one machine, and deploying either would cut off what the other is running. */
async function assertNewBmc(client: Client, fields: JsonObject): Promise<void> {
  const [bmc] = bmcAddressesOf(fields);
  if (!bmc) return;
  const twin = (await client.nodes()).find((node) => bmcAddressesOf(node).some((each) => isSameMachine(each, bmc)));
  if (twin)
    throw invalid(`The BMC at ${showBmc(bmc)} already belongs to the node ${labelOf(twin)}. The node was not added.`);
}

/** Enrols a node and proves that its BMC answers. If anything fails the node is removed, so the command can be repeated. */
export async function addNode(
  client: Client,
  { node: fields, macs, address }: Enrolment,
  watch: Watcher,
): Promise<ApiNode> {
  await assertNewBmc(client, fields);
  const node = await client.createNode(fields);
  try {
    for (const mac of macs) await client.createPort(node.uuid, mac);
    if (address && macs[0]) await client.reserveAddress(address, macs[0]);
    return await move(client, node, 'manage', watch);
  } catch (error) {
    if (!(error instanceof Problem) || error.kind === 'unavailable') throw error;
    await client.deleteNode(node.uuid);
    throw upstream(`${error.message} The node was not added.`);
  }
}
