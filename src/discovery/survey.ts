/** Where a MAC is plugged in, judged from what some switches saw at one moment. It never guesses. */
import type { Mac } from '../model/mac.ts';
import type { Cable } from '../model/sighting.ts';
import { labelOfCable } from '../model/sighting.ts';
import { few } from '../model/spelling.ts';
import type { Switch } from '../model/switch.ts';
import type { PortView } from '../model/switch-ports.ts';
import { portsMeant } from '../model/switch-ports.ts';

/** What a switch showed, or why it could not be read. */
export type Reading = PortView | { readonly fault: string };

/** Something that is planned on a cable. */
export interface Planned {
  readonly cable: Cable;
  /** What messages call it. For a switch, its name. */
  readonly label: string;
}

/** One port, with all that is seen and planned on it. */
interface Socket<P> {
  readonly cable: Cable;
  readonly macs: Set<Mac>;
  /** Those that LLDP names, which are at the cable's other end and not beyond it. */
  readonly adjacent: Set<Mac>;
  readonly planned: P[];
  /** Why a plan that may mean this port cannot be used. */
  doubt?: string;
  declaredUplink?: boolean;
}

export type Location<P> = { readonly planned: P; readonly cable: Cable } | { readonly reason: string };

function add<K, V>(map: Map<K, Set<V>>, key: K, value: V): void {
  map.set(key, (map.get(key) ?? new Set<V>()).add(value));
}

export class Survey<P extends Planned> {
  readonly #readings: ReadonlyMap<string, Reading>;
  readonly #switchMacs: ReadonlyMap<Mac, string>;
  readonly #maxMacs: number;
  readonly #sockets = new Map<string, Socket<P>>();
  readonly #learned = new Map<Mac, Set<Socket<P>>>();
  readonly #heard = new Map<Mac, Set<Socket<P>>>();
  readonly #resolved = new Map<P, Socket<P> | string>();

  constructor(
    readings: ReadonlyMap<string, Reading>,
    planned: readonly P[],
    switches: readonly Pick<Switch, 'name' | 'mac' | 'uplinks'>[],
    maxMacs: number,
  ) {
    this.#readings = readings;
    this.#maxMacs = maxMacs;
    this.#switchMacs = new Map(switches.flatMap(({ mac, name }) => (mac ? [[mac, name]] : [])));
    for (const { name, uplinks } of switches) {
      const view = readings.get(name);
      if (view && 'ports' in view) this.#take(name, view, uplinks);
    }
    for (const each of planned) this.#resolved.set(each, this.#resolve(each));
  }

  get sockets(): Socket<P>[] {
    return [...this.#sockets.values()];
  }

  /** The port that a plan means, or why none can be told. */
  socketOf(planned: P): Socket<P> | string {
    return this.#resolved.get(planned) ?? 'It was not looked for.';
  }

  /** A neighbour names its chassis on all its links, so LLDP counts only for a MAC that no switch has learned. */
  #seenOn(mac: Mac): Socket<P>[] {
    return [...(this.#learned.get(mac) ?? this.#heard.get(mac) ?? [])];
  }

  /** The ports that may have the MAC's own cable. */
  edgesOf(mac: Mac): Socket<P>[] {
    return this.#seenOn(mac).filter((socket) => !this.whyUplink(socket, mac));
  }

  /** Why what is seen on a port is taken to be further off. */
  whyUplink({ macs, adjacent, planned, declaredUplink }: Socket<P>, mac: Mac): string | undefined {
    if (declaredUplink) return 'it is listed as an uplink';
    if (adjacent.has(mac)) return undefined;
    if (macs.size > this.#maxMacs) return `it has ${macs.size} MACs`;
    const other = [...macs, ...adjacent].find((each) => each !== mac && this.#switchMacs.has(each));
    const seers = this.#seenOn(mac).map(({ cable }) => cable.switch);
    const between = other ? this.#switchMacs.get(other) : planned.find(({ label }) => seers.includes(label))?.label;
    return between && `switch ${between} is on it`;
  }

  /** `peers` are the other devices of its kind that are asking too. */
  locate(mac: Mac, peers: ReadonlySet<Mac>): Location<P> {
    const edges = this.edgesOf(mac);
    // Every switch learns a broadcast's sender, on whichever port leads to it.
    const claimed = edges.filter(({ planned, doubt }) => planned.length > 0 || doubt);
    const [socket] = claimed;
    if (!socket) return { reason: this.#explainMiss(mac, edges) };

    const rivals = edges.filter((each) => claimed.includes(each) || each.cable.switch === socket.cable.switch);
    if (rivals.length > 1) {
      const places = few(rivals.map(({ cable }) => labelOfCable(cable)));
      return {
        reason: `It is seen on several ports: ${places}. If one leads to another switch, list it as an uplink.`,
      };
    }
    const place = labelOfCable(socket.cable);
    const [planned, second] = socket.planned;
    if (socket.doubt || !planned) return { reason: `It is on ${place}. ${socket.doubt}` };
    if (second) return { reason: `It is on ${place}, where both ${planned.label} and ${second.label} are planned.` };
    const peer = socket.adjacent.has(mac)
      ? undefined
      : [...socket.macs].find((each) => each !== mac && peers.has(each));
    return peer
      ? { reason: `It shares ${place} with ${peer}, which is asking too.` }
      : { planned, cable: socket.cable };
  }

  #explainMiss(mac: Mac, edges: readonly Socket<P>[]): string {
    const faults = [...this.#readings].flatMap(([name, reading]) =>
      'fault' in reading ? `Switch ${name} cannot be read: ${reading.fault}` : [],
    );
    const uplinks = this.#seenOn(mac).map((each) => `${labelOfCable(each.cable)} (${this.whyUplink(each, mac)})`);
    const read = [...this.#readings].flatMap(([name, reading]) => ('ports' in reading ? name : []));
    const misnamed = [...this.#resolved].flatMap(([{ cable }, socket]) =>
      typeof socket === 'string' && edges.some((edge) => edge.cable.switch === cable.switch) ? socket : [],
    );
    const seen =
      edges.length > 0
        ? `It is on ${few(edges.map(({ cable }) => labelOfCable(cable)))}, where nothing of its kind is planned.`
        : uplinks.length > 0
          ? `It is seen only on uplinks: ${few(uplinks)}.`
          : read.length > 0 && `Its MAC is not in the forwarding table of ${few(read)}.`;
    const sentences = [seen, few(misnamed, { separator: ' ' }), few(faults, { separator: ' ' })].filter(Boolean);
    return sentences.join(' ') || 'Nothing of its kind is planned on the port of any switch.';
  }

  #socket(name: string, port: string): Socket<P> {
    const key = `${name} ${port}`;
    const socket = this.#sockets.get(key) ?? {
      cable: { switch: name, port },
      macs: new Set(),
      adjacent: new Set(),
      planned: [],
    };
    this.#sockets.set(key, socket);
    return socket;
  }

  #take(name: string, { ports, learned, neighbours }: PortView, uplinks: readonly string[]): void {
    for (const { mac, port } of learned) {
      this.#socket(name, port).macs.add(mac);
      add(this.#learned, mac, this.#socket(name, port));
    }
    for (const { macs, port } of neighbours) {
      for (const mac of macs) {
        this.#socket(name, port).adjacent.add(mac);
        add(this.#heard, mac, this.#socket(name, port));
      }
    }
    for (const port of uplinks.flatMap((uplink) => portsMeant(uplink, ports)))
      this.#socket(name, port).declaredUplink = true;
  }

  #resolve(planned: P): Socket<P> | string {
    const { cable, label } = planned;
    const view = this.#readings.get(cable.switch) ?? { fault: 'It was not asked.' };
    if ('fault' in view) return `Switch ${cable.switch} cannot be read: ${view.fault}`;
    const meant = portsMeant(cable.port, view.ports);
    const [socket, ...others] = meant.map((port) => this.#socket(cable.switch, port));
    if (!socket) return `${label} is planned on ${labelOfCable(cable)}, and that switch shows no such port.`;
    if (others.length === 0) {
      socket.planned.push(planned);
      return socket;
    }
    const doubt = `${label} is planned on ${labelOfCable(cable)}, which may be ${few(meant, { separator: ' or ' })}. Give its whole name.`;
    for (const each of [socket, ...others]) each.doubt = doubt;
    return doubt;
  }
}
