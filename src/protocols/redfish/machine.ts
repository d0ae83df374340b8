import { printable } from '../../model/json.ts';
import { invalid } from '../../model/problem.ts';
import type { RedfishClient } from './client.ts';
import type { Doc } from './doc.ts';
import { lastSegment, linkKey, sameWord } from './doc.ts';
import type { CallOptions } from './service.ts';
import { fewAtOnce, Service } from './service.ts';
import type { Vendor } from './vendors.ts';
import { vendorOf } from './vendors.ts';

const undashed = (text: string | undefined): string | undefined => text?.replaceAll('-', '');

const isIdentifiedBy = (system: Doc, wanted: string): boolean =>
  sameWord(undashed(system.text('UUID')), undashed(wanted)) || system.text('SerialNumber') === wanted;

const isLinkTo = (link: string, wanted: string): boolean =>
  linkKey(link) === linkKey(wanted) || sameWord(lastSegment(link), wanted);

/** One of the systems behind a BMC. Nothing about its state is cached. */
export class Machine extends Service {
  readonly #wanted: string | undefined;

  /** `wanted` is the system's path, `Id`, UUID or serial number. A BMC with one system needs none. */
  constructor(client: RedfishClient, options: CallOptions, wanted?: string) {
    super(client, options);
    this.#wanted = wanted;
  }

  async system(): Promise<Doc> {
    const { systems } = this.client.learnt;
    const wanted = this.#wanted;
    const known = await this.find(systems.get(wanted));
    // A path is a slot, and the machine with this UUID or serial number may have been moved to another.
    if (known && (wanted === undefined || isLinkTo(known.path, wanted) || isIdentifiedBy(known, wanted))) return known;
    const system = await this.#locate();
    systems.set(wanted, system.path);
    return system;
  }

  async systemLinks(): Promise<string[]> {
    return this.memberLinks((await this.root()).link('Systems') ?? `${this.client.rootPath}Systems`);
  }

  async vendor(system: Doc): Promise<Vendor> {
    return vendorOf(await this.root(), system);
  }

  async manager(system: Doc): Promise<Doc | undefined> {
    const managers = await this.#related(system, 'ManagedBy', 'Managers');
    return managers.find((each) => sameWord(each.text('ManagerType'), 'BMC')) ?? managers[0];
  }

  async chassis(system: Doc): Promise<Doc | undefined> {
    return (await this.#related(system, 'Chassis', 'Chassis'))[0];
  }

  /** A service that the root links to, such as `UpdateService`. */
  async service(name: string): Promise<Doc | undefined> {
    return this.find((await this.root()).link(name));
  }

  /** Without a link from the system, only a collection's single member can be taken for the system's own. */
  async #related(system: Doc, relation: string, collection: string): Promise<Doc[]> {
    const linked = await this.all([...system.links('Links', relation), ...system.links(relation)]);
    if (linked.length > 0) return linked;
    const members = await this.members((await this.root()).link(collection));
    return members.length === 1 ? members : [];
  }

  async #locate(): Promise<Doc> {
    const wanted = this.#wanted;
    const direct = wanted?.startsWith('/') ? await this.find(wanted) : undefined;
    if (direct && direct.at('Members') === undefined) return direct;
    const links = await this.systemLinks();
    const listed = printable(links.join(', '), 600);
    if (links.length === 0) throw this.lacks('any system');
    if (wanted === undefined) {
      // An empty slot counts: the node's machine may be the one that has been pulled out.
      const [only, ...others] = (await fewAtOnce(links, (link) => this.find(link))).filter(
        (each) => each !== undefined,
      );
      if (!only) throw this.lacks('the system that it lists');
      if (others.length === 0) return only;
      throw invalid(`${this.name} has several systems. Set redfish_system_id to one of: ${listed}.`);
    }
    const named = links.find((link) => isLinkTo(link, wanted));
    if (named) return this.get(named);
    const [match, rival] = (await this.all(links)).filter((system) => isIdentifiedBy(system, wanted));
    if (match && !rival) return match;
    throw invalid(
      `${this.name} has no system "${printable(wanted, 200)}". Set redfish_system_id to one of: ${listed}.`,
    );
  }
}
