import { newEntity } from '../../../model/entity.ts';
import type { Condition } from '../../../model/inspection/conditions.ts';
import type { Operation } from '../../../model/inspection/operator.ts';
import { isPlain } from '../../../model/inspection/operator.ts';
import type { RuleBody, StoredRule } from '../../../model/inspection/rule.ts';
import { actions, conditions, description, phase, RULE_DEFAULTS } from '../../../model/inspection/rule.ts';
import { flag, integer } from '../../../model/parse.ts';
import { invalid } from '../../../model/problem.ts';
import { bodyOf, sealBody } from '../../../provisioning/inspection/rules.ts';
import { inspectionRules } from '../../../store/inspection.ts';
import { revise } from '../../../store/tables.ts';
import type { Reply, Route, View } from '../../route.ts';
import { route } from '../../route.ts';
import { listRoutes } from '../collection.ts';
import { createRoute, deleteRoute, patchRoute, showRoute } from '../crud.ts';
import type { Resource } from '../resource.ts';
import { ENTITY_FIELDS } from '../resource.ts';

const MAX_PRIORITY = 9999;

const visibleBody = (rule: StoredRule, { services }: View): RuleBody | undefined =>
  rule.sensitive ? undefined : bodyOf(services.vault, rule);

const showAction = ({ op, args, loop = [] }: Operation): object => ({ op, args, loop });
const showCondition = ({ op, args, loop, multiple = 'any' }: Condition): object =>
  isPlain(loop) ? { op, args } : { op, args, loop, multiple };

const RULE: Resource<StoredRule> = {
  path: 'inspection_rules',
  singular: 'inspection_rule',
  plural: 'inspection_rules',
  since: 96,
  writesBefore: 'wrong-method',
  table: inspectionRules,
  rules: 'baremetal:inspection_rule',
  defaults: RULE_DEFAULTS,
  summary: ['uuid', 'priority', 'phase', 'description'],
  fields: {
    ...ENTITY_FIELDS,
    description: { input: description },
    priority: { input: integer(0, MAX_PRIORITY) },
    phase: { input: phase },
    sensitive: { input: flag },
    conditions: {
      input: conditions,
      unsortable: true,
      show: (rule, view) => visibleBody(rule, view)?.conditions.map(showCondition) ?? null,
    },
    actions: {
      input: actions,
      required: true,
      unsortable: true,
      show: (rule, view) => visibleBody(rule, view)?.actions.map(showAction) ?? null,
    },
  },
};

export const RULE_ROUTES: readonly Route[] = [
  ...listRoutes(RULE, { filters: { phase: phase.optional() }, where: ({ query }) => ({ phase: query.phase }) }),

  createRoute<StoredRule, Partial<StoredRule & RuleBody> & Pick<RuleBody, 'actions'>>(RULE, {
    async create(tx, given, { services }): Promise<StoredRule> {
      const { conditions, actions, ...head } = { ...RULE_DEFAULTS, ...given };
      const rule = { ...head, ...newEntity(given), body: sealBody(services.vault, { conditions, actions }) };
      await inspectionRules.insert(tx, rule);
      return rule;
    },
  }),

  showRoute(RULE),

  patchRoute(RULE, {
    reveal: (rule, { services }) => ({ ...rule, ...bodyOf(services.vault, rule) }),
    update(tx, rule, change: Partial<StoredRule & RuleBody>, { services: { vault } }): Promise<StoredRule> {
      if (rule.sensitive && change.sensitive === false)
        throw invalid('Inspection rules cannot have the sensitive flag unset.');
      const { conditions, actions, ...head } = { ...bodyOf(vault, rule), ...change };
      return revise(tx, inspectionRules, rule, { ...head, body: sealBody(vault, { conditions, actions }) });
    },
  }),

  deleteRoute(RULE),

  route({
    method: 'DELETE',
    path: `/v1/${RULE.path}`,
    summary: 'Delete all inspection rules',
    since: RULE.since,
    before: RULE.writesBefore,
    status: 204,
    rule: `${RULE.rules}:delete`,
    async handle(request): Promise<Reply> {
      await request.write((tx) => inspectionRules.delete(tx, { uuid: { not: null } }));
      return {};
    },
  }),
];
