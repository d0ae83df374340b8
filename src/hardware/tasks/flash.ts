/** Firmware, by list or by block release, one file at a time. */
import type { FirmwareImage } from '../../drivers/firmware/components.ts';
import { assertCanRelay, canRelay } from '../../drivers/firmware/relay.ts';
import { flashImages } from '../../drivers/redfish/firmware.ts';
import type { Difference } from '../../model/hardware/check.ts';
import type { Package } from '../../model/hardware/flash.ts';
import { blockPackages, isFor, isVersion, judge, listedPackages } from '../../model/hardware/flash.ts';
import { isRemote } from '../../model/hardware/schemas.ts';
import { flashMethodOf, flashVendorOf } from '../../model/hardware/tasks.ts';
import { invalid, messageOf } from '../../model/problem.ts';
import { maskUrls } from '../../model/secrets.ts';
import { didYouMean } from '../../model/spelling.ts';
import type { Outcome } from '../../model/step.ts';
import { DONE } from '../../model/step.ts';
import { sha256 } from '../../platform/hash.ts';
import { sameWord } from '../../protocols/redfish/doc.ts';
import { canPush, readComponents, readFirmwareInventory, updateService } from '../../protocols/redfish/firmware.ts';
import { CheckedFiles, sourceOf } from '../files.ts';
import type { BuiltIn, Subject, Work } from '../subject.ts';
import { argsOf, begin, carryOn, debug, leave, redfishOf, setOutputs } from '../subject.ts';

/** Ironic's names. Any other part goes by its name or id in the BMC's firmware inventory. */
const isStandard = (component: string | undefined): component is string => /^(bios|bmc|nic:.+)$/.test(component ?? '');

export async function currentFirmware(subject: Subject, all: boolean): Promise<Record<string, string>> {
  const machine = redfishOf(subject, 'firmware');
  const others = all && (await machine.service('UpdateService')) ? await readFirmwareInventory(machine) : [];
  const versions = [
    ...(await readComponents(machine)).map(({ component, current_version }) => [component, current_version]),
    ...others.filter(({ name }) => !isStandard(name.toLowerCase())).map(({ name, version }) => [name, version]),
  ];
  return Object.fromEntries(versions.filter(([, version]) => version));
}

/** `null` if the machine has no such part, and `undefined` if it does not say its version. */
async function versionOf(subject: Subject, component: string): Promise<string | null | undefined> {
  const machine = redfishOf(subject, 'firmware');
  const [version = null] = isStandard(component)
    ? (await readComponents(machine, component)).map(({ current_version }) => current_version ?? '')
    : (await readFirmwareInventory(machine))
        .filter(({ id, name }) => sameWord(name, component) || sameWord(id, component))
        .map((part) => part.version ?? '');
  return version === '' ? undefined : version;
}

function packagesOf(subject: Subject): Package[] {
  const { params, library, record } = subject;
  if (flashMethodOf(params) === 'list')
    return listedPackages(params.get('flash-list') ?? [], params.get('flash-list-force'));
  const name = params.get('flash-block-release');
  const model = { vendor: flashVendorOf(subject), model: record.identity?.model ?? '' };
  const release = name === undefined ? [] : library.find('release', name)?.firmware;
  if (!release) throw invalid(library.missing('release', String(name)).join());
  const entries = release.filter((entry) => isFor(entry, model));
  if (name && entries.length === 0) {
    redfishOf(subject, 'firmware');
    const hint = didYouMean(model.model, [...new Set(release.map((entry) => entry.model))]).replace(
      'Did you mean',
      'Is it',
    );
    throw invalid(`The release ${name} has nothing for the ${model.vendor} model "${model.model}".${hint}`);
  }
  const catalogue = library.all('release').flatMap(({ firmware }) => firmware.filter((entry) => isFor(entry, model)));
  return blockPackages(entries, params.get('flash-target-versions'), catalogue);
}

type Due = { readonly wanted: Package; readonly difference: Difference };

async function review(subject: Subject, packages: readonly Package[]): Promise<Due[]> {
  const applied = subject.params.get('flash-list-check-list') ?? [];
  const due: Due[] = [];
  for (const wanted of packages) {
    const { component, version, file = '' } = wanted;
    const installed = component ? await versionOf(subject, component) : undefined;
    const verdict =
      installed === null ? { held: 'the machine has no such component' } : judge(wanted, installed, applied);
    if (!verdict) continue;
    const isKnown = installed && version && !isVersion(installed, version);
    const isBehindReboot = due.some(
      ({ wanted: { order }, difference: { reboots, held } }) => order < wanted.order && reboots && !held,
    );
    const difference = {
      kind: 'firmware image',
      name: component ?? maskUrls(file),
      have: installed ?? null,
      want: version ?? (component ? maskUrls(file) : null),
      reboots: component !== 'bmc' || isBehindReboot,
      unseen: !isKnown,
      held: verdict.held,
    };
    due.push({ wanted, difference });
  }
  return due;
}

/** We upload where the BMC takes that. Otherwise it fetches our checked copy, or else the source. */
async function imageFor(subject: Subject, { file = '', sha256, component }: Package): Promise<FirmwareImage> {
  const image = { ...sourceOf(subject, file, sha256), ...(isStandard(component) && { component }) };
  if (canPush(await updateService(redfishOf(subject, 'firmware')))) return { ...image, transfer: 'push' };
  if (!isRemote(file) || image.proxy || new URL(file).username)
    assertCanRelay(subject.kit, `The BMC must fetch ${maskUrls(file)} from us`);
  return { ...image, transfer: 'pull', relayed: canRelay(subject.kit) };
}

type Order = { image: FirmwareImage; wanted: Package; key: string };

const flashing = {
  ...flashImages<Order>(({ image }) => [image]),
  plan: async (_: unknown, { image }: Order) => [image.transfer ?? 'push'],
};

/** `done` has a digest of each file of this run, since a URL may hold a secret. */
type Memory = { done: string[]; work: Work | null };

export const flashDiscover: BuiltIn<Memory> = {
  async compare(subject, { files }): Promise<Difference[]> {
    const due = await review(subject, packagesOf(subject));
    const checking = due
      .filter(({ difference }) => !difference.held)
      .map(async ({ wanted }) => {
        const { url, checksum, proxy } = await imageFor(subject, wanted);
        if (files) await subject.kit.shared(CheckedFiles).check({ url, checksum, proxy });
      });
    const errors = (await Promise.allSettled(checking)).flatMap((each) =>
      each.status === 'rejected' ? [each.reason] : [],
    );
    const unread = errors.find((error) => error?.kind !== 'invalid');
    if (errors.length > 0) throw unread ?? invalid([...new Set(errors.map(messageOf))].join(' '));
    return due.map(({ difference }) => difference);
  },

  async run(turn): Promise<Outcome<Memory>> {
    const { memory = { done: [], work: null }, params, permit } = turn;
    const { done, work } = memory;
    if (work) {
      const outcome = await carryOn(flashing, turn, memory, work);
      if (outcome) return outcome;
      const { wanted, key } = argsOf<Order>(turn, work);
      const { component, version, file = '' } = wanted;
      const installed = component && version && (await versionOf(turn, component));
      if (installed && version && !isVersion(installed, version))
        return {
          kind: 'failed',
          error: `After ${maskUrls(file)}, ${component} is at ${installed} and not at ${version}.`,
        };
      setOutputs(turn, {
        'flash-list-check-list': [...new Set([...(params.get('flash-list-check-list') ?? []), file])],
      });
      return { kind: 'again', memory: { done: [...done, key], work: null } };
    }

    const packages = packagesOf(turn);
    if (packages.length === 0) return DONE;
    const keyOf = ({ file = '' }: Package): string => sha256(file).slice(0, 16);
    const due = await review(
      turn,
      packages.filter((each) => !done.includes(keyOf(each))),
    );
    debug(turn, () => `to flash: ${due.map(({ difference }) => difference.name).join(', ') || 'nothing'}`);
    const next = due.find(({ difference: { held, reboots } }) => !held && (permit.reboot || !reboots))?.wanted;
    if (next) {
      const order: Order = { image: await imageFor(turn, next), wanted: next, key: keyOf(next) };
      return { kind: 'again', memory: { done, work: begin(turn, JSON.parse(JSON.stringify(order))) } };
    }
    for (const { difference } of due) leave(turn, `${difference.name}: ${difference.held ?? 'it needs a reboot'}`);
    const inPlace = packages.filter((each) => !due.some(({ wanted }) => wanted === each));
    const installed = inPlace.flatMap(({ file }) => (file ? [maskUrls(file)] : []));
    setOutputs(turn, {
      'flash-list-installed': installed,
      'flash-list-installed-hash': sha256(JSON.stringify(installed)),
      // The flash has succeeded, whatever this read does. No versions are better than the old ones.
      ...(done.length > 0 && { 'flash-current-config': await currentFirmware(turn, true).catch(() => null) }),
    });
    return DONE;
  },
};
