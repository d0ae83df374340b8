/** A RAID controller's drives and volumes, whichever resources show them. */
import { Refusal } from './tree.ts';

export interface Drive {
  readonly bytes: number;
  readonly media: 'HDD' | 'SSD';
  readonly protocol: 'SAS' | 'SATA' | 'NVMe';
}

export interface Volume {
  readonly id: number;
  readonly name: string;
  /** Such as `RAID10`. */
  readonly level: string;
  readonly bytes: number;
  /** Indexes into the controller's drives. */
  readonly drives: readonly number[];
}

type VolumeOrder = Pick<Volume, 'level' | 'drives'> & Partial<Pick<Volume, 'name' | 'bytes'>>;

const SSD: Drive = { bytes: 480e9, media: 'SSD', protocol: 'SATA' };
const HDD: Drive = { bytes: 4000e9, media: 'HDD', protocol: 'SAS' };
export const USUAL_DRIVES: readonly Drive[] = [SSD, SSD, HDD, HDD, HDD, HDD];

/** The fewest drives, the number that their count must be a multiple of, and how many drives' worth holds data. */
const LEVELS: Readonly<Record<string, { least: number; step: number; data(count: number): number }>> = {
  RAID0: { least: 1, step: 1, data: (count) => count },
  RAID1: { least: 2, step: 2, data: () => 1 },
  RAID1E: { least: 3, step: 1, data: (count) => count / 2 },
  RAID00: { least: 2, step: 2, data: (count) => count },
  RAID5: { least: 3, step: 1, data: (count) => count - 1 },
  RAID6: { least: 4, step: 1, data: (count) => count - 2 },
  RAID10: { least: 4, step: 2, data: (count) => count / 2 },
  RAID50: { least: 6, step: 2, data: (count) => count - 2 },
  RAID60: { least: 8, step: 2, data: (count) => count - 4 },
};
export const RAID_LEVELS = Object.keys(LEVELS);

const refuse = (message: string): Refusal => new Refusal(400, 'PropertyValueIncorrect', message);

export class Controller {
  readonly drives: readonly Drive[];
  volumes: readonly Volume[] = [];
  /** For self-encrypting drives. */
  key: { readonly id: string; readonly password: string } | undefined;
  /** Each is called with a volume that has come or gone, to keep its resource in step. */
  readonly watchers: ((volume: Volume, exists: boolean) => void)[] = [];
  #count = 0;

  constructor(drives: readonly Drive[]) {
    this.drives = drives;
  }

  /** The size that the volume would have. Refuses one that cannot be made. */
  measure({ level, drives, bytes }: VolumeOrder): number {
    const rule = LEVELS[level];
    if (!rule) throw refuse(`The controller has no level ${level}.`);
    if (new Set(drives).size !== drives.length || drives.some((index) => !this.drives[index]))
      throw refuse('A drive is named twice, or is not on this controller.');
    if (drives.length < rule.least || drives.length % rule.step !== 0)
      throw refuse(`${level} cannot be made of ${drives.length} drives.`);
    if (new Set(drives.map((index) => `${this.drives[index]?.media} ${this.drives[index]?.protocol}`)).size > 1)
      throw refuse('A volume cannot mix kinds of drive.');
    const room = Math.floor(Math.min(...drives.map((index) => this.#free(index))) * rule.data(drives.length));
    if (room < Math.max(bytes ?? 0, 2 ** 20)) throw refuse(`The drives have room for only ${room} bytes.`);
    return bytes ?? room;
  }

  create(order: VolumeOrder): Volume {
    const bytes = this.measure(order);
    const id = ++this.#count;
    const volume = { ...order, id, bytes, name: order.name ?? `Volume ${id}` };
    this.volumes = [...this.volumes, volume];
    for (const tell of this.watchers) tell(volume, true);
    return volume;
  }

  setKey(id: string, password: string): void {
    if (this.key) throw refuse('The controller has a key already.');
    this.key = { id, password };
  }

  delete(volume: Volume): void {
    this.volumes = this.volumes.filter((each) => each !== volume);
    for (const tell of this.watchers) tell(volume, false);
  }

  #free(index: number): number {
    return this.volumes
      .filter(({ drives }) => drives.includes(index))
      .reduce(
        (free, { bytes, level, drives }) => free - bytes / (LEVELS[level]?.data(drives.length) ?? 1),
        this.drives[index]?.bytes ?? 0,
      );
  }
}
