/** A whole site as one plan, and as one transaction. */
import { takeDiscoveryTurn } from '../../discovery/sightings.ts';
import type { Plan } from '../../model/plan.ts';
import { requireApplicable } from '../../model/plan.ts';
import { invalid } from '../../model/problem.ts';
import type { Licence, Site } from '../../model/site.ts';
import { MAX_SITE_NODES, nodesIn } from '../../model/site.ts';
import { sealPlan } from '../../platform/seal-plan.ts';
import type { Services } from '../../provisioning/services.ts';
import type { Reader } from '../../store/engine.ts';
import { planNodes } from './nodes.ts';
import type { Unit } from './section.ts';
import { Section } from './section.ts';
import { takeStock } from './stock.ts';
import { planCables, planChassis, planLibrary, planNetworks, planSiteSwitches } from './surroundings.ts';

async function planInventory(db: Reader, kit: Services, site: Site, licence: Licence): Promise<Section> {
  const section = new Section();
  if (site.switches) await planSiteSwitches(db, kit, section, site.switches, licence.prune);
  const library = await planLibrary(db, kit, section, site.profiles ?? []);
  if (!site.nodes && !site.chassis) return section;
  const stock = await takeStock(db);
  const { members, uuids } = planChassis(section, stock, site.chassis ?? []);
  const entries = [...(site.nodes ?? []), ...members];
  // A document that says nothing of nodes prunes none.
  if (!site.nodes && members.length === 0) return section;
  await planNodes({ db, kit, section, stock, licence, library, chassis: uuids }, entries);
  await planCables(db, kit, section, entries, site.switches ?? []);
  return section;
}

const sealed = (...sections: readonly Section[]): Plan =>
  sealPlan({
    changes: sections.flatMap(({ changes }) => changes),
    problems: sections.flatMap(({ problems }) => problems),
    warnings: sections.flatMap(({ warnings }) => warnings),
  });

interface PreparedSite {
  plan(): Promise<Plan>;
  /** Plans again in the unit, refuses unless that has the digest, and returns how many changes it made. */
  apply(unit: Unit, digest: string): Promise<number>;
}

export async function prepareSite(kit: Services, site: Site, licence: Licence): Promise<PreparedSite> {
  if (nodesIn(site).length > MAX_SITE_NODES)
    throw invalid(`One apply takes at most ${MAX_SITE_NODES} nodes. Split the file.`);
  const networks = await planNetworks(kit, site.networks);
  return {
    plan: async () => sealed(networks, await planInventory(kit.store.read, kit, site, licence)),
    async apply(unit, digest): Promise<number> {
      await takeDiscoveryTurn(unit.tx);
      const inventory = await planInventory(unit.tx, kit, site, licence);
      const plan = sealed(networks, inventory);
      requireApplicable(plan, digest);
      await inventory.perform(unit);
      await networks.perform(unit);
      return plan.changes.filter(({ kind }) => kind !== 'deploy').length;
    },
  };
}
