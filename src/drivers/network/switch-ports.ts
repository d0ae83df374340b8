/** Reads and changes the ports of one switch over SSH. A change counts only once it has been read back. */
import { printable } from '../../model/json.ts';
import { invalid, Problem } from '../../model/problem.ts';
import type { Switch, SwitchSystem } from '../../model/switch.ts';
import { SWITCH_SYSTEMS } from '../../model/switch.ts';
import type { PortState } from '../../model/vlans.ts';
import { describeState, isOn } from '../../model/vlans.ts';
import type { SwitchSession } from '../switches/ssh.ts';
import { arista } from './dialects/arista.ts';
import { nclu, nvue } from './dialects/cumulus.ts';
import type { Dialect, SwitchPort } from './dialects/dialect.ts';
import { ovs } from './dialects/ovs.ts';
import { sonic } from './dialects/sonic.ts';

const DIALECTS: Readonly<Record<SwitchSystem, Dialect>> = { nvue, nclu, sonic, arista, ovs };

/** Some switches end with status 0 whatever happened. */
const COMPLAINT = /^\s*(% |error\b|invalid config)/im;

export function dialectOf({ name, system }: Pick<Switch, 'name' | 'system'>): Dialect {
  if (system) return DIALECTS[system];
  throw invalid(
    `Switch ${name} has no system. Give \`rackwake switch set\` one of ${SWITCH_SYSTEMS.join(', ')} as --system.`,
  );
}

export class SwitchPorts {
  readonly #name: string;
  readonly #dialect: Dialect;
  readonly #session: SwitchSession;
  readonly #signal: AbortSignal | undefined;

  constructor(target: Pick<Switch, 'name' | 'system'>, session: SwitchSession, signal?: AbortSignal) {
    this.#name = target.name;
    this.#dialect = dialectOf(target);
    this.#session = session;
    this.#signal = signal;
  }

  /** Closes those that may not stay as they are. Returns all that are closed now, whoever closed them. */
  async close<P extends SwitchPort>(
    ports: readonly P[],
    mayStay: (port: P, state: PortState) => boolean,
  ): Promise<P[]> {
    const found = [];
    for (const port of ports) found.push({ port, state: await this.#read(port) });
    const wrong = found.filter(({ port, state }) => state.isOpen && !mayStay(port, state));
    const changes = wrong.map(({ port, state }) => ({ ...port, state }));
    if (wrong.length > 0) await this.#runAll(this.#dialect.close(changes, this.#session.asRoot), 'close', changes);
    for (const { port } of wrong) await this.#confirm(port, undefined);
    // Also with nothing to change: the last attempt may have ended between its change and this.
    await this.#runAll(this.#dialect.save(this.#session.asRoot), 'save', ports);
    return found.filter((each) => !each.state.isOpen || wrong.includes(each)).map(({ port }) => port);
  }

  async open(ports: readonly (SwitchPort & { readonly vlan: number })[]): Promise<void> {
    await this.#runAll(this.#dialect.open(ports, this.#session.asRoot), 'move', ports);
    for (const port of ports) await this.#confirm(port, port.vlan);
    await this.#runAll(this.#dialect.save(this.#session.asRoot), 'save', ports);
  }

  async #read(port: SwitchPort): Promise<PortState> {
    const output = await this.#run(this.#dialect.read(port, this.#session.asRoot), 'show', [port]);
    const state = this.#dialect.parse(output, port);
    if (state) return state;
    throw this.#fault(
      `has no single port ${port.port} that is switched and outside a bond. It said: ${output.trim() || 'nothing'}`,
    );
  }

  async #confirm(port: SwitchPort, vlan: number | undefined): Promise<void> {
    const state = await this.#read(port);
    const wanted = vlan === undefined ? 'closed' : `on VLAN ${vlan} alone`;
    if (!isOn(state, vlan))
      throw this.#fault(`took the commands, but ${port.port} is ${describeState(state)} and not ${wanted}.`);
  }

  async #runAll(commands: readonly string[], verb: string, ports: readonly SwitchPort[]): Promise<void> {
    for (const command of commands) await this.#run(command, verb, ports);
  }

  async #run(command: string, verb: string, ports: readonly SwitchPort[]): Promise<string> {
    this.#signal?.throwIfAborted();
    const { status, stdout, stderr } = await this.#session.run(command);
    const said = `${stderr}\n${stdout}`.trim();
    if (status === 0 && !COMPLAINT.test(said)) return stdout.replaceAll('\r', '');
    throw this.#fault(`would not ${verb} ${ports.map(({ port }) => port).join(', ')}: ${said || `status ${status}`}`);
  }

  #fault(what: string): Problem {
    return new Problem('upstream', printable(`Switch ${this.#name} ${what}`, 600));
  }
}
