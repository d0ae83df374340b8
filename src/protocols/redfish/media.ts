import { unescape as percentDecoded } from 'node:querystring';
import type { JsonObject } from '../../model/json.ts';
import { upstream } from '../../model/problem.ts';
import { formatDuration } from '../../model/time.ts';
import { sleep } from '../../platform/clock.ts';
import type { Answer } from './connection.ts';
import type { Doc } from './doc.ts';
import { linkKey, sameWord } from './doc.ts';
import { isDeclined, refusedWith } from './errors.ts';
import type { Machine } from './machine.ts';
import { readTask, taskIn } from './tasks.ts';

/** Some BMCs have a DVD drive and no CD drive. */
const KINDS = { cdrom: ['CD', 'DVD'], disk: ['USBStick'], floppy: ['Floppy'] } as const;
type MediaKind = keyof typeof KINDS;

const INSERT = 'VirtualMedia.InsertMedia';
const EJECT = 'VirtualMedia.EjectMedia';

export const kindsOf = (slot: Doc): MediaKind[] =>
  (Object.keys(KINDS) as MediaKind[]).filter((kind) =>
    KINDS[kind].some((word) => slot.words('MediaTypes').some((each) => sameWord(each, word))),
  );

export const isLoaded = (slot: Doc): boolean => slot.flag('Inserted') ?? slot.text('Image') !== undefined;

/** What a slot's image may be serving as. In a slot that takes anything, only the file's name tells. */
function servesAs(slot: Doc): MediaKind[] {
  const kinds = kindsOf(slot);
  const ending = /\.(iso|img)$/i.exec(slot.text('Image')?.replace(/[?#].*/, '') ?? '')?.[1];
  const likely = kinds.filter((kind) => !ending || (kind === 'cdrom') === sameWord(ending, 'iso'));
  return likely.length > 0 ? likely : kinds;
}

/** The system's own slots or, where it has none, its manager's. */
export async function mediaSlots(machine: Machine): Promise<Doc[]> {
  const system = await machine.system();
  const own = await machine.members(system.link('VirtualMedia'));
  return own.length > 0 ? own : machine.members((await machine.manager(system))?.link('VirtualMedia'));
}

/** A BMC may answer before it has mounted or let go of the image. */
async function awaitSlot(machine: Machine, slot: Doc, answer: Answer, loaded: boolean): Promise<void> {
  const { timeoutMs, signal } = machine.options;
  const deadline = performance.now() + timeoutMs;
  const task = taskIn(answer);
  const verb = loaded ? 'insert' : 'eject';
  for (let pause = 50; isLoaded(await machine.get(slot.path)) !== loaded; pause = Math.min(pause * 2, 2000)) {
    const status = task ? await readTask(machine, task) : undefined;
    if (status?.state === 'failed') throw upstream(`${machine.name} could not ${verb} the image: ${status.said}`);
    if (performance.now() >= deadline) {
      const advice = loaded ? 'Check that the BMC can reach the URL.' : 'Reset the BMC.';
      throw upstream(
        `${machine.name} agreed to ${verb} the image in slot ${slot.id}, but has not after ${formatDuration(timeoutMs)}. ${advice}`,
      );
    }
    await sleep(pause, undefined, { signal });
  }
}

async function eject(machine: Machine, slot: Doc): Promise<void> {
  const byAction = (): Promise<Answer> => machine.act(slot, EJECT);
  const byPatch = (): Promise<Answer> => machine.change(slot, { Image: null, Inserted: false });
  const [first, second] = (slot.action(EJECT) ?? slot.action(INSERT)) ? [byAction, byPatch] : [byPatch, byAction];
  const answer = await first().catch(async (error: unknown) => {
    if (!isDeclined(error)) throw error;
    return second().catch(() => Promise.reject(error));
  });
  await awaitSlot(machine, slot, answer, false);
}

/** Redfish takes a login beside the URL, not in it. */
function sourceOf(url: string): { Image: string; UserName?: string; Password?: string } {
  const { username, password } = new URL(url);
  if (!username) return { Image: url };
  return {
    Image: Object.assign(new URL(url), { username: '', password: '' }).href,
    UserName: percentDecoded(username),
    Password: percentDecoded(password),
  };
}

/** Some BMCs refuse any field beyond the image, and others insist on one. So one is added only when asked for. */
async function insert(machine: Machine, slot: Doc, url: string): Promise<Answer> {
  const TransferProtocolType = new URL(url).protocol.slice(0, -1).toUpperCase();
  const onRequest: JsonObject = {
    TransferProtocolType,
    TransferMethod: 'Stream',
    Inserted: true,
    WriteProtected: true,
  };
  const byAction = slot.action(INSERT) !== undefined;
  let body: JsonObject = { ...sourceOf(url), ...(!byAction && { Inserted: true }) };
  for (;;) {
    try {
      return await (byAction ? machine.act(slot, INSERT, body) : machine.change(await machine.get(slot.path), body));
    } catch (error) {
      if (!refusedWith(error, 400)) throw error;
      const asked = Object.entries(onRequest).filter(
        ([key]) => !(key in body) && error.mentions(RegExp(`\\b${key}\\b`)),
      );
      if (asked.length === 0) throw error;
      body = { ...body, ...Object.fromEntries(asked) };
    }
  }
}

/** An image in a slot that several machines share could boot a neighbour, which would then be deployed as this node. */
async function assertOwnSlots(machine: Machine, [slot]: readonly Doc[]): Promise<void> {
  const system = await machine.system();
  const manager = await machine.manager(system);
  const isManagers = slot && manager && linkKey(slot.path).startsWith(`${linkKey(manager.path)}/`);
  if (isManagers && manager.links('Links', 'ManagerForServers').length > 1)
    throw machine.lacks('a virtual CD for one system alone: several share its slots. Boot from the network');
}

/** Afterwards this is the only image of its kind, so that the machine cannot boot an older one. */
export async function attachMedia(machine: Machine, kind: MediaKind, url: string): Promise<void> {
  const slots = (await mediaSlots(machine)).filter((slot) => kindsOf(slot).includes(kind));
  if (slots.length === 0) throw machine.lacks(`a virtual ${kind}. It may need a licence for that`);
  if (kind === 'cdrom') await assertOwnSlots(machine, slots);
  const loaded = slots.filter(isLoaded);
  const there = loaded.find((slot) => slot.at('Image') === sourceOf(url).Image);
  // What may be the boot CD never makes way for another kind of image.
  const isRival = (slot: Doc): boolean =>
    servesAs(slot).includes(kind) && (kind === 'cdrom' || !servesAs(slot).includes('cdrom'));
  const rivals = loaded.filter((slot) => slot !== there && isRival(slot));
  for (const slot of rivals) await eject(machine, slot);
  if (there) return;

  const free = slots.filter((slot) => !isLoaded(slot) || rivals.includes(slot));
  let refusal: unknown;
  for (const slot of free.sort((a, b) => Number(!a.action(INSERT)) - Number(!b.action(INSERT)))) {
    try {
      return await awaitSlot(machine, slot, await insert(machine, slot, url), true);
    } catch (error) {
      if (!isDeclined(error)) throw error;
      refusal ??= error;
    }
  }
  throw refusal ?? upstream(`${machine.name} has no free slot for a virtual ${kind}. Detach another image first.`);
}

export async function detachMedia(machine: Machine, kinds: readonly MediaKind[]): Promise<void> {
  for (const slot of await mediaSlots(machine)) {
    if (isLoaded(slot) && servesAs(slot).some((kind) => kinds.includes(kind))) await eject(machine, slot);
  }
}
