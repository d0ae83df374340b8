import { stringify } from 'yaml';
import type { Client } from '../client/client.ts';
import { assertSameUse, deployNode } from '../client/journeys.ts';
import type { SiteFiles } from '../client/site/files.ts';
import { readSiteFiles } from '../client/site/files.ts';
import { siteSchema } from '../client/site/schema.ts';
import { formatSheet } from '../client/site/sheets.ts';
import type { JsonObject } from '../model/json.ts';
import { printable } from '../model/json.ts';
import type { Change, Finding, Outcome, Plan } from '../model/plan.ts';
import { outcomeOf } from '../model/plan.ts';
import { mapBounded } from '../platform/parallel.ts';
import { ifAsChosen, onBoard } from './many.ts';
import type { PlanOptions } from './plans.ts';
import { runPlan } from './plans.ts';
import type { ClientOptions } from './remote.ts';
import { connect } from './remote.ts';
import { printJson } from './terminal.ts';

interface ApplyOptions extends ClientOptions, PlanOptions {
  readonly file: readonly string[];
  readonly prune?: boolean;
  readonly deploy?: boolean;
  readonly redeploy?: boolean;
}

/** Returns those that failed. */
async function deployAll(
  client: Client,
  { nodes: entries }: SiteFiles,
  deploys: readonly Change[],
): Promise<Finding[]> {
  const planned = await mapBounded(deploys, 8, async (change) => ({ node: await client.node(change.subject), change }));
  const changeOf = new Map(planned.map(({ node, change }) => [node.uuid, change]));
  const { failures } = await onBoard(
    planned.map(({ node }) => node),
    ifAsChosen(client, async (node, watch) => {
      const { subject = '', action } = changeOf.get(node.uuid) ?? {};
      // The plan had none that was allocated.
      assertSameUse({ ...node, instance_uuid: null }, node);
      const { image, instance_info: info } = entries.get(subject) ?? {};
      const wanted = { url: image?.url ?? '', checksum: image?.checksum, rebuild: action === 'update', info };
      return deployNode(client, node, wanted, watch);
    }),
  );
  return failures;
}

export async function apply(options: ApplyOptions): Promise<void> {
  const files = await readSiteFiles(options.file, process.env);
  for (const remark of files.remarks) console.error(printable(remark));
  const client = await connect(options);
  const deploy = options.redeploy ? 'all' : options.deploy ? 'new' : 'none';
  const body = { site: files.site, prune: options.prune ?? false, deploy };
  const plan = await client.request<Plan>('POST', '/api/site/plan', body);
  const problems = plan.problems.map((problem) => {
    const origin = files.originOf(problem.subject);
    return origin ? { ...problem, message: `${origin}: ${problem.message}` } : problem;
  });
  await runPlan({ ...plan, problems }, options, async (digest) => {
    const { applied } = await client.request<Outcome>('POST', '/api/site/apply', { ...body, digest });
    const deploys = plan.changes.filter(({ kind }) => kind === 'deploy');
    const failures = await deployAll(client, files, deploys);
    return outcomeOf(applied + deploys.length - failures.length, failures);
  });
}

export async function exportSite(
  options: ClientOptions & { readonly format: string; readonly schema?: boolean },
): Promise<void> {
  if (options.schema) return printJson(siteSchema());
  const site = await (await connect(options)).request<JsonObject>('GET', '/api/site');
  if (options.json || options.format === 'json') return printJson(site);
  // YAML 1.1 tools, such as Ansible, would take a bare MAC for a number in base 60.
  process.stdout.write(
    options.format === 'csv'
      ? formatSheet((site.nodes ?? []) as JsonObject[])
      : stringify(site, { lineWidth: 0, compat: 'yaml-1.1' }),
  );
}
