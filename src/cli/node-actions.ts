import type { ApiNode, Client } from '../client/client.ts';
import { addNode } from '../client/enrolment.ts';
import type { FirstBootOptions } from '../client/first-boot.ts';
import { configDriveFrom } from '../client/first-boot.ts';
import { checksumFrom, hashImage } from '../client/image-checksum.ts';
import type { Deployment } from '../client/journeys.ts';
import {
  assertDeployable,
  assertInspectable,
  changePower,
  deployNode,
  inspectNode,
  manageNode,
  retryNode,
  undeployNode,
} from '../client/journeys.ts';
import { own } from '../model/json.ts';
import { macText } from '../model/mac.ts';
import type { PowerTarget } from '../model/node.ts';
import { httpUrl, parse } from '../model/parse.ts';
import { invalid } from '../model/problem.ts';
import { select } from '../model/selector.ts';
import type { State } from '../model/states.ts';
import { parseUuid } from '../model/uuid.ts';
import { checkedInstall, chooseInterface } from './anaconda-actions.ts';
import type { AnacondaOptions } from './anaconda-flags.ts';
import { anacondaInfoFrom } from './anaconda-flags.ts';
import type { EnrolmentOptions } from './bmc-enrolment.ts';
import type { DiskOptions } from './disk-flags.ts';
import { diskInfoFrom } from './disk-flags.ts';
import { checkEach, choose, forEachNode, ifAsChosen, report } from './many.ts';
import { nodeDetails, nodeList } from './node-views.ts';
import { connect } from './remote.ts';
import { shownLayout } from './storage-actions.ts';
import { confirm, printJson } from './terminal.ts';

interface Common {
  readonly url?: string;
  readonly data?: string;
  readonly json?: boolean;
  readonly yes?: boolean;
}

const ERASING: readonly State[] = ['deploy failed', 'clean failed', 'service failed', 'error'];
const RESTARTING: readonly State[] = ['inspect failed', 'rescue failed', 'unrescue failed'];

interface AddOptions extends Common, EnrolmentOptions {
  readonly mac?: readonly string[];
  readonly ip?: string;
  readonly bootMode?: string;
  readonly rootDisk?: string;
}

export async function add(name: string, options: AddOptions): Promise<void> {
  const { bootMode, rootDisk, ip } = options;
  const macs = (options.mac ?? []).map((mac) => parse(macText, mac, '--mac'));
  if (ip && macs.length === 0) throw invalid('--ip needs a --mac to reserve the address for.');
  const properties = {
    ...(bootMode && { capabilities: `boot_mode:${bootMode}` }),
    ...(rootDisk && { root_device: { serial: `s== ${rootDisk}` } }),
  };
  const client = await connect(options);
  const { enrolBmc } = await import('./bmc-enrolment.ts');
  const node = await enrolBmc(options, (fields) =>
    addNode(client, { node: { name, ...fields, properties }, macs, address: ip }, () => {}),
  );
  report(
    node,
    options,
    `is enrolled, and its BMC answers (${node.power_state}). Next: rackwake node deploy ${name} --image URL`,
  );
}

export async function list(terms: readonly string[], options: Common): Promise<void> {
  const nodes = select(terms, await (await connect(options)).nodes());
  if (options.json) printJson(nodes);
  else console.log(nodes.length === 0 && terms.length > 0 ? 'No node fits that.' : nodeList(nodes));
}

export async function show(ident: string, options: Common): Promise<void> {
  const client = await connect(options);
  const node = await client.node(ident);
  const [ports, journal, verdicts] = await Promise.all([
    client.ports(ident),
    client.journal(ident, { limit: 25 }),
    client.validate(ident),
  ]);
  // Most nodes lack some interface, or an image. Only what is probably a slip is worth a line.
  const slips = Object.values(verdicts).flatMap(({ result, reason }) =>
    reason && (result || /did you mean/i.test(reason)) ? reason : [],
  );
  const advice = [...new Set(slips)];
  if (options.json) printJson({ ...node, ports, journal, advice });
  else console.log(nodeDetails(node, ports, journal, advice));
}

export async function manage(terms: readonly string[], options: Common): Promise<void> {
  const client = await connect(options);
  await forEachNode(
    await choose(client, terms),
    options,
    (node) => `is ${node.provision_state}.`,
    (node, watch) => manageNode(client, node, watch),
  );
}

export async function inspect(terms: readonly string[], options: Common & { agent?: boolean }): Promise<void> {
  const { agent = false } = options;
  const client = await connect(options);
  const chosen = await choose(client, terms);
  await checkEach(chosen, async (node) => assertInspectable(node, agent));
  if (chosen.nodes.length > 1) await confirm(`Inspect ${chosen.label}, which may restart them?`, options.yes);
  await forEachNode(
    chosen,
    options,
    () => 'is inspected, and manageable.',
    ifAsChosen(client, (node, watch) => inspectNode(client, node, agent, watch)),
  );
}

interface DeployOptions extends Common, DiskOptions, FirstBootOptions, AnacondaOptions {
  readonly anaconda?: boolean;
  readonly image: string;
  readonly checksum?: string;
  readonly rebuild?: boolean;
}

/** Checks all that can be checked for one node, and shows its layout. The checksum may come later. */
async function deploymentFor(
  client: Client,
  node: ApiNode,
  options: DeployOptions,
  image: Pick<Deployment, 'url' | 'checksum'>,
): Promise<Deployment & { readonly anaconda: boolean }> {
  const { rebuild, preserveEphemeral } = options;
  assertDeployable(node, rebuild, preserveEphemeral);
  const { anaconda, deployInterface } = chooseInterface(node, options);
  const disk = diskInfoFrom(options, node.instance_info);
  const source = { ...disk, image_source: image.url, image_checksum: image.checksum ?? null };
  const asked = {
    ...disk,
    ...(await (anaconda ? checkedInstall(client, node, options, source) : anacondaInfoFrom(options))),
  };
  const configdrive = await configDriveFrom(options, node, console.error);
  const hasLayout = !anaconda && options.kickstart !== undefined;
  const info = hasLayout ? await shownLayout(client, node, asked, configdrive !== undefined) : asked;
  return { ...image, rebuild, info, configdrive, deployInterface, anaconda };
}

export async function deploy(terms: readonly string[], options: DeployOptions): Promise<void> {
  // The server checks a path on its own disk, and hashes it. Glance has its images' hashes.
  const isInGlance = /^glance:\/\/./i.test(options.image) || parseUuid(options.image) !== undefined;
  if (isInGlance && options.checksum !== undefined)
    throw invalid('Leave --checksum out: Glance has that of its image.');
  const isServers = isInGlance || options.image.startsWith('file://');
  const url = isServers ? options.image : parse(httpUrl, options.image, '--image');
  const given = options.checksum === undefined ? undefined : await checksumFrom(options.checksum, url);
  const client = await connect(options);
  const chosen = await choose(client, terms);
  const several = chosen.nodes.length > 1;
  if (several && options.hostname) throw invalid("--hostname is for one node. Without it, each gets its node's name.");
  const deployments = await checkEach(chosen, (node) => deploymentFor(client, node, options, { url, checksum: given }));
  const its = several ? 'their' : 'its';
  const loss = options.preserveEphemeral
    ? `replace all but ${its} ephemeral partition with`
    : `wipe ${its} disks and install`;
  await confirm(`Restart ${chosen.label}, ${loss} the image?`, options.yes);
  const hashes = !given && !isServers && [...deployments.values()].some(({ anaconda }) => !anaconda);
  if (hashes) console.error('No --checksum was given: downloading the image once to hash it.');
  const checksum = hashes ? await hashImage(url) : given;
  await forEachNode(
    chosen,
    options,
    () => 'is active, and booting the image from its disk.',
    ifAsChosen(client, (node, watch) => {
      const { anaconda, ...deployment } = deployments.get(node.uuid) as Awaited<ReturnType<typeof deploymentFor>>;
      return deployNode(client, node, { ...deployment, checksum: anaconda ? given : checksum }, watch);
    }),
  );
}

export async function retry(terms: readonly string[], options: Common & { fromStart?: boolean }): Promise<void> {
  const client = await connect(options);
  const chosen = await choose(client, terms);
  // The machine may have been put to other use since its work failed.
  if (chosen.nodes.some(({ provision_state }) => ERASING.includes(provision_state)))
    await confirm(`Restart ${chosen.label} and go on with work that may wipe disks?`, options.yes);
  else if (chosen.nodes.filter(({ provision_state }) => RESTARTING.includes(provision_state)).length > 1)
    await confirm(`Restart ${chosen.label}?`, options.yes);
  await forEachNode(
    chosen,
    options,
    (node) => `is ${node.provision_state}.`,
    ifAsChosen(client, (node, watch) => retryNode(client, node, options.fromStart ?? false, watch)),
  );
}

export async function undeploy(terms: readonly string[], options: Common): Promise<void> {
  const client = await connect(options);
  const chosen = await choose(client, terms);
  await confirm(`Power ${chosen.label} off and wipe ${chosen.nodes.length > 1 ? 'their' : 'its'} disks?`, options.yes);
  await forEachNode(
    chosen,
    options,
    () => 'is available.',
    ifAsChosen(client, (node, watch) => undeployNode(client, node, watch)),
  );
}

export async function power(words: readonly string[], options: Common & { soft?: boolean }): Promise<void> {
  const targets: Readonly<Record<string, PowerTarget>> = options.soft
    ? { on: 'power on', off: 'soft power off', reboot: 'soft rebooting' }
    : { on: 'power on', off: 'power off', reboot: 'rebooting' };
  const action = words.at(-1) ?? '';
  const target = own(targets, action);
  if (!target || words.length < 2)
    throw invalid('Name the nodes and then on, off or reboot, as in `rackwake node power web1 off`.');
  const client = await connect(options);
  const chosen = await choose(client, words.slice(0, -1));
  if (chosen.nodes.length > 1 && action !== 'on')
    await confirm(`${action === 'off' ? 'Power off' : 'Reboot'} ${chosen.label}?`, options.yes);
  await forEachNode(
    chosen,
    options,
    (node) => `is ${node.power_state === 'power on' ? 'on' : 'off'}.`,
    (node) => changePower(client, node, target, () => {}),
  );
}

export async function remove(terms: readonly string[], options: Common & { force?: boolean }): Promise<void> {
  const client = await connect(options);
  const chosen = await choose(client, terms);
  const states = [...new Set(chosen.nodes.map(({ provision_state }) => `"${provision_state}"`))].join(' or ');
  const [its, warning] =
    chosen.nodes.length > 1
      ? [
          'their',
          ` They are ${states}, and their machines will be left as they are, but any ports in Neutron are unbound.`,
        ]
      : ['its', ` It is ${states}, and its machine will be left as it is, but any ports in Neutron are unbound.`];
  await confirm(
    `Remove ${chosen.label}, with ${its} ports and journal, from the inventory?${options.force ? warning : ''}`,
    options.yes,
  );
  await forEachNode(
    chosen,
    options,
    () => 'is no longer in the inventory.',
    ifAsChosen(client, async (node) => {
      await (options.force ? client.request('DELETE', `/api/nodes/${node.uuid}`) : client.deleteNode(node.uuid));
      return node;
    }),
  );
}
