import type { InterfaceKind } from '../model/node.ts';
import { invalid } from '../model/problem.ts';
import type { Call, Implementation, Interfaces } from './interfaces.ts';
import { lacks } from './interfaces.ts';

type Absent = Implementation &
  Interfaces['inspect'] &
  Interfaces['rescue'] &
  Interfaces['console'] &
  Interfaces['vendor'];

/** The `no-...` implementations. They never validate, and refuse whatever they are asked. */
export function absent(kind: InterfaceKind): Absent {
  const refuse = ({ node }: Call): never => {
    throw invalid(lacks(node, kind));
  };
  return {
    validate: ({ node }) => [lacks(node, kind)],
    inspect: refuse,
    rescue: refuse,
    unrescue: refuse,
    setEnabled: refuse,
    describe: refuse,
    methods: {},
  };
}
