/**
 * Reaching a BMC's own settings, and changing how it is reached. The new address, login or fingerprint is stored before
 * the BMC hears of it, and replaces the old one only once it has been seen to work. So no crash can lock us out.
 */

import * as z from 'zod';
import type { Effect } from '../../conductor/step.ts';
import type { Call } from '../../drivers/interfaces.ts';
import { askerFor } from '../../drivers/ipmi/bmc.ts';
import type { BmcAdmin } from '../../model/hardware/bmc.ts';
import type { Difference } from '../../model/hardware/check.ts';
import { describe } from '../../model/hardware/check.ts';
import type { Pending } from '../../model/hardware/params.ts';
import { Params, withValues } from '../../model/hardware/params.ts';
import type { Json } from '../../model/json.ts';
import type { Node } from '../../model/node.ts';
import { parse } from '../../model/parse.ts';
import { isOutage, messageOf, Problem } from '../../model/problem.ts';
import type { Outcome } from '../../model/step.ts';
import type { AgentClient } from '../../protocols/agent/client.ts';
import { ipmiAdmin } from '../../protocols/ipmi/admin.ts';
import type { Ask } from '../../protocols/ipmi/client.ts';
import { CommandRefused } from '../../protocols/ipmi/client.ts';
import { BmcFailure } from '../../protocols/ipmi/connect.ts';
import { COMPLETION } from '../../protocols/ipmi/message.ts';
import { isDeclined, NoAnswer } from '../../protocols/redfish/errors.ts';
import { redfishAdmin } from '../../protocols/redfish/manager.ts';
import { updateRecord } from '../declared.ts';
import type { Subject, Turn } from '../subject.ts';
import { anyRedfish, hasAgent, hasRedfish, speaks, withAgent } from '../subject.ts';

/** A machine that has just enrolled itself has no login yet, and has its agent running. */
export const goesInBand = ({ node, params }: Subject): boolean =>
  params.get('ipmi/in-band') || (node.provision_state === 'enroll' && hasAgent(node));

/** `undefined` if the node does not say how to reach its BMC. */
export function overTheNetwork(subject: Subject): BmcAdmin | undefined {
  if (hasRedfish(subject)) return redfishAdmin(anyRedfish(subject));
  const { power } = subject.kit.interfacesOf(subject.node);
  const hasIpmi = speaks(subject, 'power', 'ipmi_address') && power.validate(subject).length === 0;
  return hasIpmi ? ipmiAdmin(askerFor(subject)) : undefined;
}

export const NO_WAY_IN = 'The node does not say how to reach its BMC. Give it a login, or set ipmi/in-band.';

const throughAgent =
  (agent: AgentClient): Ask =>
  async (command, ...data) => {
    const answer = await agent.call('tasks.ask_bmc', { bytes: [command.netFn, command.code, ...data] });
    const [completion = 0, ...rest] = parse(z.array(z.int()).min(1), answer, "The agent's answer");
    if (completion !== COMPLETION.ok) throw new CommandRefused("The machine's BMC", command, completion);
    return Buffer.from(rest);
  };

/** `admin` is absent if there is no way to the BMC. */
export const withBmc = <Memory extends Json>(
  turn: Turn<Memory>,
  use: (admin: BmcAdmin | undefined) => Promise<Outcome<Memory>>,
): Promise<Outcome<Memory>> =>
  goesInBand(turn) ? withAgent(turn, (agent) => use(ipmiAdmin(throughAgent(agent)))) : use(overTheNetwork(turn));

function infoWith({ kit: { vault } }: Call, node: Node, { driver_info }: Pending): Partial<Node> {
  const info = vault.reveal(node);
  return vault.conceal({ ...info, driver_info: { ...info.driver_info, ...driver_info } });
}

/** As it will be once the change has taken. */
export function after(subject: Subject, pending: Pending): Subject {
  const { node, library, params } = subject;
  const record = withValues(subject.record, pending.outputs);
  const changed = { ...node, ...infoWith(subject, node, pending) };
  return {
    ...subject,
    node: changed,
    record,
    params: new Params(library, record.values, params.attached),
    snapshot: undefined,
  };
}

export const adopt =
  (subject: Call, pending: Pending): Effect =>
  async (tx, node) => {
    await updateRecord(tx, subject.kit, node.uuid, (record) => ({
      ...withValues(record, pending.outputs),
      pending: null,
    }));
    return infoWith(subject, node, pending);
  };

/** What `work` fails with, if it is the BMC's doing. */
async function troubleWith({ signal }: Subject, work: () => Promise<string | undefined>): Promise<string | undefined> {
  try {
    return await work();
  } catch (error) {
    signal?.throwIfAborted();
    if (!(error instanceof Problem) || isOutage(error)) throw error;
    return messageOf(error);
  }
}

/** Why the new way in does not lead to the BMC that was changed. */
async function deadEnd(admin: BmcAdmin | undefined, { mac }: Pending): Promise<string | undefined> {
  const found = await admin?.network();
  if (!found) return NO_WAY_IN;
  return mac && found.mac !== mac ? `Another BMC answers there, with the MAC ${found.mac} and not ${mac}.` : undefined;
}

/** The change that an earlier run left unconfirmed, if the BMC turns out to have taken it. */
export async function takenChange(subject: Subject): Promise<Pending | undefined> {
  const { pending } = subject.record;
  if (!pending || Object.keys(pending.driver_info).length === 0) return undefined;
  const trouble = await troubleWith(subject, async () => deadEnd(overTheNetwork(after(subject, pending)), pending));
  return trouble ? undefined : pending;
}

export interface Handover {
  /** Finishes the sentence "Set the BMC's ...". */
  readonly what: string;
  differences(subject: Subject, admin: BmcAdmin): Promise<Difference[]>;
  prepare(subject: Subject, admin: BmcAdmin): Promise<Pending>;
  /** Harmless to repeat. */
  send(subject: Subject, admin: BmcAdmin, pending: Pending): Promise<void>;
}

export const NOTHING_PENDING: Pending = { driver_info: {}, outputs: {} };

export type Progress = { at: number; phase: 'look' | 'send' | 'confirm'; since: number; refusal?: string };

const FIRST_POLL_MS = 250;

/** Makes the changes in turn. `undefined` once all have shown. */
export async function handOver(
  handovers: readonly Handover[],
  turn: Turn<Progress>,
  admin: BmcAdmin,
): Promise<Outcome<Progress> | undefined> {
  const { memory: { at, phase, since } = { at: 0, phase: 'look', since: 0 }, kit, node, interrupted } = turn;
  if (turn.memory?.refusal) return { kind: 'failed', error: turn.memory.refusal };
  const enter = (place: number, next: Progress['phase']): Outcome<Progress> => ({
    kind: 'again',
    memory: { at: place, phase: next, since: Date.now() },
  });
  if (phase === 'look') {
    for (const [place, handover] of handovers.entries()) {
      if (place < at || (await handover.differences(turn, admin)).length === 0) continue;
      // This replaces what an earlier run left pending, so the present login must be seen to work.
      await admin.network();
      const pending = await handover.prepare(turn, admin);
      turn.write((tx) => updateRecord(tx, kit, node.uuid, (record) => ({ ...record, pending })));
      return enter(place, 'send');
    }
    return undefined;
  }

  const [handover, pending] = [handovers[at] as Handover, turn.record.pending ?? NOTHING_PENDING];
  const inBand = goesInBand(turn);
  if (phase === 'send') {
    if (interrupted && !inBand && (await takenChange(turn))) return enter(at, 'confirm');
    try {
      await handover.send(turn, admin, pending);
    } catch (error) {
      // Left pending, a password that the BMC will not have would be tried at every check, and lock the account.
      if (isDeclined(error) && !interrupted && !(await takenChange(turn))) {
        turn.write((tx) => updateRecord(tx, kit, node.uuid, (record) => ({ ...record, pending: null })));
        return { kind: 'again', memory: { at, phase, since, refusal: messageOf(error) } };
      }
      // The old way in may have closed behind this request, or behind the one before the crash.
      const mayHaveTaken = interrupted || error instanceof NoAnswer || error instanceof BmcFailure;
      if (inBand || !mayHaveTaken || !(error instanceof Problem) || isOutage(error)) throw error;
    }
    return enter(at, 'confirm');
  }

  const next = after(turn, pending);
  const trouble = await troubleWith(turn, async () => {
    const newWay = inBand ? admin : overTheNetwork(next);
    const obstacle = await deadEnd(newWay, pending);
    if (obstacle || !newWay) return obstacle;
    const left = await handover.differences(next, newWay);
    return left.length > 0 ? `It still differs: ${left.map(describe).join('; ')}.` : undefined;
  });
  if (!trouble) {
    turn.write(adopt(turn, pending));
    turn.note({ kind: 'bmc', message: `Set the BMC's ${handover.what}` });
    return enter(at + 1, 'look');
  }
  const spent = Date.now() - since;
  if (spent >= 1000 * kit.settings.redfish.settle_timeout) {
    const kept =
      Object.keys(pending.driver_info).length > 0 ? ' The next run tries both the old way in and the new.' : '';
    return { kind: 'failed', error: `The BMC's new ${handover.what} did not show. ${trouble}${kept}` };
  }
  // Each pause is twice the last, since many failed logins would lock the account.
  return {
    kind: 'wait',
    reason: `the BMC's new ${handover.what}`,
    pollMs: Math.max(FIRST_POLL_MS, spent),
    alive: true,
  };
}
