import type { StepContext } from '../../conductor/step.ts';
import { plan } from '../../conductor/step.ts';
import type { Node } from '../../model/node.ts';
import { messageOf, upstream } from '../../model/problem.ts';
import { MASK, maskUrls } from '../../model/secrets.ts';
import { STATES } from '../../model/states.ts';
import type { NoArgs, Outcome, PlannedStep } from '../../model/step.ts';
import { DONE } from '../../model/step.ts';
import { timestamp } from '../../model/time.ts';
import { settleSecureBoot } from '../boot/secure-boot.ts';
import { awaitAgent } from '../deploy/agent-steps.ts';
import type { DriverStep, Kit, VirtualMedia } from '../interfaces.ts';
import { supported } from '../interfaces.ts';
import { switchPower } from '../power/steps.ts';
import { MediaDesk } from './desk.ts';
import { keyOf, newDisc, ownIso, urlOf } from './disc.ts';

const drivesOf = (kit: Kit, node: Node): VirtualMedia =>
  supported(node, 'virtual media', kit.interfacesOf(node).management.media);

/** A BMC may quote the CD's URL in its complaint. */
function withoutKey(kit: Kit, { boot_disc }: Node, text: string): string {
  return maskUrls(boot_disc ? text.replaceAll(keyOf(kit, boot_disc), MASK) : text);
}

/** The CD is on record before the BMC hears of it, so it can be fetched at once, and is ejected even after a crash. */
export const prepareMedia: DriverStep<{ instance?: boolean; installer?: boolean }> = {
  name: 'media.prepare',
  onCrash: 'repeat',
  async run(context, kit): Promise<Outcome<never>> {
    const { node, signal } = context;
    const call = { kit, node, signal };
    const { instance = false, installer = false } = context.args;
    const boots = instance ? 'instance' : installer ? 'installer' : 'agent';
    const boot_disc = !installer && ownIso(call, instance) ? null : await newDisc(call, boots);
    const off = await switchPower(context, kit, { state: 'power off' });
    const secure = await settleSecureBoot(context, kit, instance);
    const media = { boot_disc, instance_media: instance, media_inserted_at: timestamp(Date.now()) };
    return { kind: 'done', change: { ...off, ...secure, ...media, netboot: boots === 'instance' ? null : boots } };
  },
};

export const insertMedia: DriverStep<NoArgs> = {
  name: 'media.insert',
  onCrash: 'repeat',
  async run({ node, signal, note }, kit): Promise<Outcome<never>> {
    const call = { kit, node, signal };
    kit.shared(MediaDesk).watched.add(node.uuid);
    const url = node.boot_disc ? urlOf(call, node.boot_disc) : ownIso(call, node.instance_media);
    if (!url) return { kind: 'failed', error: "The ISO's URL was removed during the boot. Start again." };
    await drivesOf(kit, node)
      .attach(call, 'cdrom', url)
      .catch((error: unknown) => {
        signal.throwIfAborted();
        const hint = node.boot_disc ? ' If it cannot, set [deploy] external_http_url.' : '';
        throw upstream(`${withoutKey(kit, node, messageOf(error))} The BMC must reach ${new URL(url).origin}.${hint}`);
      });
    note({ kind: 'bmc', message: `Inserted ${withoutKey(kit, node, url)}` });
    return DONE;
  },
};

/** Never fails the work: the machine does not boot a CD unless told to, and our URL stops answering anyway. */
async function eject({ node, signal, note }: StepContext<NoArgs, never>, kit: Kit): Promise<Outcome<never>> {
  if (!node.media_inserted_at) return DONE;
  try {
    await drivesOf(kit, node).detach({ kit, node, signal }, ['cdrom']);
    note({ kind: 'bmc', message: 'Ejected the virtual CD' });
  } catch (error) {
    signal.throwIfAborted();
    const message = `The virtual CD may still be inserted: ${withoutKey(kit, node, messageOf(error))}`;
    note({ kind: 'bmc', severity: 'warning', message });
  }
  return { kind: 'done', change: { media_inserted_at: null, instance_media: false } };
}

export const ejectMedia: DriverStep<NoArgs> = { name: 'media.eject', onCrash: 'repeat', run: eject };

export const EJECT: PlannedStep = plan(ejectMedia, {}, { title: 'Eject the CD' });

/** Our CD holds the token, and has done its job once the agent calls. An operator's ISO may be a live system. */
export const releaseMedia: DriverStep<NoArgs> = {
  name: 'media.release',
  onCrash: 'repeat',
  async run(context, kit): Promise<Outcome<never>> {
    const { node } = context;
    // An agent that inspects sends its inventory first, and may never send a heartbeat.
    if (!node.boot_disc || STATES[node.provision_state].activity === 'inspect') return DONE;
    const arrival = await awaitAgent.run(context, kit);
    return arrival.kind === 'done' ? { ...arrival, insert: [EJECT] } : arrival;
  },
};
