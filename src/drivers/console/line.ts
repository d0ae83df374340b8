import type { Node } from '../../model/node.ts';
import type { BmcTarget } from '../../protocols/ipmi/connect.ts';
import type { Call, ConsoleInterface, Kit } from '../interfaces.ts';
import { supported } from '../interfaces.ts';
import type { PortChoice } from './tcp.ts';

/** The two ends of a console: the BMC that has the serial port, and the TCP port that the node asks for. */
export interface Line {
  readonly target: BmcTarget;
  readonly port: PortChoice['named'];
}

/** A console interface whose output this server carries. */
export interface SerialConsole extends ConsoleInterface {
  line(call: Call): Line;
}

export function serialOf(kit: Kit, node: Node): SerialConsole | undefined {
  const { console } = kit.interfacesOf(node);
  return 'line' in console ? (console as SerialConsole) : undefined;
}

export const lineOf = (kit: Kit, node: Node): Line =>
  supported(node, 'a serial console', serialOf(kit, node)).line({ kit, node });
