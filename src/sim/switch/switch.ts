/**
 * A simulated switch, as discovery reads it: its ports, forwarding table and LLDP neighbours, by SNMP v2c on loopback.
 *
 *     const parent = await SimulatedSwitch.start({ mib: 'cisco', ports: ['Gi1/0/1', 'Gi1/0/2'] });
 *     parent.definition                // the fields that an operator would define it with
 *     parent.plug('Gi1/0/2', mac, 20); // it learns a MAC on a port and VLAN
 *     parent.hear('Gi1/0/1', mac);     // it hears one by LLDP
 *     parent.walks                     // how often it has been read
 */
import type { Socket } from 'node:dgram';
import type { JsonObject } from '../../model/json.ts';
import type { Mac } from '../../model/mac.ts';
import { macToBytes } from '../../model/mac.ts';
import { LLDP, OID } from '../../protocols/snmp/oids.ts';
import { bindUdp, closeUdp, sendUdp } from '../../protocols/udp.ts';
import type { Row } from './snmp-agent.ts';
import { readBulkRequest } from './snmp-agent.ts';

interface SwitchOptions {
  /** A loopback address. */
  readonly address?: string;
  readonly community?: string;
  /** Where it keeps its forwarding table. Cisco has a BRIDGE-MIB for each VLAN. */
  readonly mib?: 'q-bridge' | 'bridge' | 'cisco';
  /** By default `swp1` to `swp52`. */
  readonly ports?: readonly string[];
}

/** So that a bridge port is never its interface's index. */
const FIRST_INTERFACE = 1000;

export class SimulatedSwitch {
  /** While it is set, nothing is answered. */
  silent = false;
  requests = 0;
  walks = 0;
  readonly #options: Required<SwitchOptions>;
  readonly #socket: Socket;
  #learned: { number: number; mac: Mac; vlan: number }[] = [];
  #heard: { number: number; mac: Mac }[] = [];

  private constructor(options: Required<SwitchOptions>, socket: Socket) {
    this.#options = options;
    this.#socket = socket.on('message', (bytes, from) => {
      this.requests++;
      const answer = this.#answer(bytes);
      if (answer) sendUdp(socket, answer, from);
    });
  }

  static async start(options: SwitchOptions = {}): Promise<SimulatedSwitch> {
    const ports = Array.from({ length: 52 }, (_, at) => `swp${at + 1}`);
    const whole = { address: '127.0.0.1', community: 'simulated', mib: 'q-bridge', ports, ...options } as const;
    return new SimulatedSwitch(whole, await bindUdp(whole.address, 0));
  }

  get definition(): JsonObject {
    const { address, community } = this.#options;
    return { address, snmp: { version: '2c', community, port: this.#socket.address().port } };
  }

  plug(port: string, mac: Mac, vlan = 1): void {
    this.#learned.push({ number: this.#numberOf(port), mac, vlan });
  }

  hear(port: string, mac: Mac): void {
    this.#heard.push({ number: this.#numberOf(port), mac });
  }

  unplug(port: string): void {
    const others = ({ number }: { number: number }): boolean => number !== this.#numberOf(port);
    this.#learned = this.#learned.filter(others);
    this.#heard = this.#heard.filter(others);
  }

  close(): Promise<void> {
    return closeUdp(this.#socket);
  }

  #numberOf(port: string): number {
    const number = this.#options.ports.indexOf(port) + 1;
    if (number === 0) throw new Error(`The simulated switch has no port ${port}.`);
    return number;
  }

  #answer(bytes: Buffer): Buffer | undefined {
    try {
      const request = this.silent ? undefined : readBulkRequest(bytes);
      const [community, vlan] = request?.community.split('@') ?? [];
      if (!request || community !== this.#options.community || (vlan && this.#options.mib !== 'cisco'))
        return undefined;
      if (request.asksFor(OID.ifName)) this.walks++;
      return request.answer(this.#rows(Number(vlan ?? 1)));
    } catch {
      return undefined;
    }
  }

  #rows(askedVlan: number): Row[] {
    const { mib, ports } = this.#options;
    const forwarding = this.#learned.flatMap(({ number, mac, vlan }): Row[] => {
      const index = macToBytes(mac).join('.');
      if (mib === 'q-bridge') return [[`${OID.dot1qTpFdbPort}.${vlan}.${index}`, number]];
      return mib === 'bridge' || vlan === askedVlan ? [[`${OID.dot1dTpFdbPort}.${index}`, number]] : [];
    });
    const interfaces = ports.flatMap((name, at): Row[] => [
      [`${OID.ifName}.${FIRST_INTERFACE + at + 1}`, name],
      [`${OID.dot1dBasePortIfIndex}.${at + 1}`, FIRST_INTERFACE + at + 1],
      [`${OID.lldpLocPortEntry}.${LLDP.localId}.${at + 1}`, name],
    ]);
    const vlans = this.#learned.map(({ number, vlan }): Row => [`${OID.vmVlan}.${FIRST_INTERFACE + number}`, vlan]);
    const neighbours = this.#heard.flatMap(({ number, mac }, at): Row[] => [
      [`${OID.lldpRemEntry}.${LLDP.chassis.subtype}.0.${number}.${at + 1}`, LLDP.chassis.mac],
      [`${OID.lldpRemEntry}.${LLDP.chassis.id}.0.${number}.${at + 1}`, macToBytes(mac)],
    ]);
    return [...new Map([...interfaces, ...forwarding, ...neighbours, ...(mib === 'cisco' ? vlans : [])])];
  }
}
