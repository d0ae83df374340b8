import type { ApiNode } from '../client/client.ts';
import type { FirstBootOptions } from '../client/first-boot.ts';
import { configDriveFrom } from '../client/first-boot.ts';
import { checksumFrom, hashImage } from '../client/image-checksum.ts';
import type { Watcher } from '../client/journeys.ts';
import { addNode, assertDeployable, changePower, deployNode, undeployNode } from '../client/journeys.ts';
import { macText } from '../model/mac.ts';
import type { PowerTarget } from '../model/node.ts';
import { labelOf } from '../model/node.ts';
import { httpUrl, parse } from '../model/parse.ts';
import { invalid } from '../model/problem.ts';
import { checkedInstall, chooseInterface } from './anaconda-actions.ts';
import type { AnacondaOptions } from './anaconda-flags.ts';
import { anacondaInfoFrom } from './anaconda-flags.ts';
import type { EnrolmentOptions } from './bmc-enrolment.ts';
import type { DiskOptions } from './disk-flags.ts';
import { diskInfoFrom } from './disk-flags.ts';
import { journalLine, nodeDetails, nodeList } from './node-views.ts';
import { connect } from './remote.ts';
import { shownLayout } from './storage-actions.ts';
import { confirm, printJson } from './terminal.ts';

interface Common {
  readonly url?: string;
  readonly data?: string;
  readonly json?: boolean;
  readonly yes?: boolean;
}

/** Progress goes to standard error, which leaves the output to the result. A failure is told once, at the end. */
const watch: Watcher = (entry) => {
  if (entry.severity !== 'error') console.error(journalLine(entry, process.stderr));
};

function report(node: ApiNode, { json }: Common, sentence: string): void {
  if (json) printJson(node);
  else console.log(`${labelOf(node)} ${sentence}`);
}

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

export async function list(options: Common): Promise<void> {
  const nodes = await (await connect(options)).nodes();
  if (options.json) printJson(nodes);
  else console.log(nodeList(nodes));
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

interface DeployOptions extends Common, DiskOptions, FirstBootOptions, AnacondaOptions {
  readonly anaconda?: boolean;
  readonly image: string;
  readonly checksum?: string;
  readonly rebuild?: boolean;
}

export async function deploy(ident: string, options: DeployOptions): Promise<void> {
  const { rebuild, preserveEphemeral } = options;
  // The server checks a path on its own disk, and hashes it.
  const isLocal = options.image.startsWith('file://');
  const url = isLocal ? options.image : parse(httpUrl, options.image, '--image');
  const given = options.checksum === undefined ? undefined : await checksumFrom(options.checksum, url);
  const client = await connect(options);
  const node = await client.node(ident);
  assertDeployable(node, rebuild, preserveEphemeral);
  const { anaconda, deployInterface } = chooseInterface(node, options);
  const disk = diskInfoFrom(options, node.instance_info);
  const image = { ...disk, image_source: url, image_checksum: given ?? null };
  const asked = {
    ...disk,
    ...(await (anaconda ? checkedInstall(client, node, options, image) : anacondaInfoFrom(options))),
  };
  const configdrive = await configDriveFrom(options, node, console.error);
  const hasLayout = !anaconda && options.kickstart !== undefined;
  const info = hasLayout ? await shownLayout(client, node, asked, configdrive !== undefined) : asked;
  const loss = preserveEphemeral ? 'replace all but its ephemeral partition with' : 'wipe its disks and install';
  await confirm(`Restart ${labelOf(node)}, ${loss} the image?`, options.yes);
  const hashes = !given && !isLocal && !anaconda;
  if (hashes) console.error('No --checksum was given: downloading the image once to hash it.');
  const checksum = hashes ? await hashImage(url) : given;
  report(
    await deployNode(client, node, { url, checksum, rebuild, info, configdrive, deployInterface }, watch),
    options,
    'is active, and booting the image from its disk.',
  );
}

export async function undeploy(ident: string, options: Common): Promise<void> {
  const client = await connect(options);
  const node = await client.node(ident);
  await confirm(`Power ${labelOf(node)} off and wipe its disks?`, options.yes);
  report(await undeployNode(client, node, watch), options, 'is available.');
}

export async function power(
  ident: string,
  action: 'on' | 'off' | 'reboot',
  options: Common & { soft?: boolean },
): Promise<void> {
  const targets: Record<typeof action, PowerTarget> = options.soft
    ? { on: 'power on', off: 'soft power off', reboot: 'soft rebooting' }
    : { on: 'power on', off: 'power off', reboot: 'rebooting' };
  const client = await connect(options);
  const node = await changePower(client, await client.node(ident), targets[action], () => {});
  report(node, options, `is ${node.power_state === 'power on' ? 'on' : 'off'}.`);
}

export async function remove(ident: string, options: Common & { force?: boolean }): Promise<void> {
  const client = await connect(options);
  const node = await client.node(ident);
  const warning = options.force
    ? ` It is "${node.provision_state}", and its machine will be left exactly as it is.`
    : '';
  await confirm(`Remove ${labelOf(node)}, with its ports and journal, from the inventory?${warning}`, options.yes);
  await (options.force ? client.request('DELETE', `/api/nodes/${node.uuid}`) : client.deleteNode(node.uuid));
  report(node, options, 'is no longer in the inventory.');
}
