import { runAgent } from '../agent/agent.ts';
import { parseCommandLine } from '../agent/command-line.ts';
import type { DiskFile } from '../agent/disks/files.ts';
import { fileDisks } from '../agent/disks/files.ts';
import type { Patience } from '../agent/download.ts';
import { PATIENCE } from '../agent/download.ts';
import type { System } from '../agent/system.ts';
import type { Mac } from '../model/mac.ts';
import { messageOf } from '../model/problem.ts';
import { sleep } from '../platform/clock.ts';
import type { IpmiBootDevice } from '../protocols/ipmi/boot-flags.ts';
import type { Chassis } from './bmc.ts';
import { bootFromDisc } from './cd-boot.ts';
import { followScript } from './ipxe.ts';
import { simulatedSystem } from './ramdisk.ts';
import type { Machine, Startup } from './redfish/host.ts';

export interface MachineOptions {
  readonly mac: Mac;
  /** The firmware's. */
  readonly uuid: string;
  readonly disks: readonly DiskFile[];
  /** Where DHCP would send it. The simulator has no DHCP: that would need root. */
  readonly bootUrl: string;
  readonly patience?: Patience;
  /** What its ramdisk can run besides. By default no script: that would run on this host. */
  readonly programs?: ((system: System) => Partial<System>) | undefined;
}

const RETRY_MS = 500;

/** A simulated machine: stand-in firmware, which fetches the real boot script or CD and then runs the real agent on files. */
export class SimulatedMachine implements Chassis, Machine {
  readonly options: MachineOptions;
  /** What its screen would show. */
  readonly console: string[] = [];
  running: 'nothing' | 'firmware' | 'agent' | 'disk' = 'nothing';
  /** Without it, as on the wrong VLAN, its firmware asks and nobody hears. */
  reachesServer = true;
  #power: AbortController | undefined;

  constructor(options: MachineOptions) {
    this.options = options;
  }

  get on(): boolean {
    return this.#power !== undefined;
  }

  powerOn(device: IpmiBootDevice | null, startup?: Startup): void {
    this.#power = new AbortController();
    const { signal } = this.#power;
    const cd = device === 'cdrom' && startup?.cd;
    const loading = device === 'pxe' ? this.#loadFromNetwork(signal) : cd && bootFromDisc(cd);
    this.running = loading ? 'firmware' : 'disk';
    if (loading) this.#run(loading, signal).catch((error: unknown) => signal.aborted || this.#show(messageOf(error)));
  }

  powerOff(): void {
    this.#power?.abort();
    this.#power = undefined;
    this.running = 'nothing';
  }

  #show(line: string): void {
    if (this.console.push(line) > 200) this.console.shift();
  }

  async #loadFromNetwork(signal: AbortSignal): Promise<string | undefined> {
    for (; ; await sleep(RETRY_MS, undefined, { signal })) {
      if (!this.reachesServer) continue;
      try {
        return await followScript(this.options.bootUrl, { ...this.options, signal });
      } catch (error) {
        signal.throwIfAborted();
        this.#show(`Network boot failed: ${messageOf(error)}`);
      }
    }
  }

  /** `loading` ends with the kernel's command line, if it finds a kernel. */
  async #run(loading: Promise<string | undefined>, signal: AbortSignal): Promise<void> {
    const { mac, disks, patience = PATIENCE } = this.options;
    const orders = parseCommandLine((await loading) ?? '');
    signal.throwIfAborted();
    this.running = orders ? 'agent' : 'disk';
    if (!orders) return;
    const log = (line: string): void => this.#show(line);
    const hardware = { ...this.options, powerOff: (): unknown => signal.aborted || this.powerOff() };
    const system = await simulatedSystem(`${disks[0]?.name}.root`, hardware, orders.inspection !== undefined);
    await runAgent({
      ...orders,
      macs: [mac],
      host: '127.0.0.1',
      port: 0,
      disks: fileDisks(disks),
      system: { ...system, ...this.options.programs?.(system) },
      patience,
      signal,
      log,
    });
  }
}
