import type { Doc } from './doc.ts';
import { linkKey } from './doc.ts';
import { Machine } from './machine.ts';

/** For several readers that look at one moment: each resource is fetched once. It is not for making changes. */
export class Snapshot extends Machine {
  readonly #read = new Map<string, Promise<Doc>>();

  override get(link: string): Promise<Doc> {
    const reading = this.#read.get(linkKey(link)) ?? super.get(link);
    this.#read.set(linkKey(link), reading);
    return reading;
  }
}
