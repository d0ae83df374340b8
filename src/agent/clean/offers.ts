import type { OfferedStep, Offers } from '../workshop.ts';
import { eraseMachine } from './erase-machine.ts';
import type { Depth } from './methods.ts';

const erasing = (depth: Depth, priority: number): OfferedStep => ({
  priority,
  run: (shop, node) => eraseMachine(shop, node, depth),
});

/** The names and priorities are ironic-python-agent's. */
export const CLEANING: Offers = {
  clean: {
    erase_devices_metadata: erasing('metadata', 99),
    erase_devices: erasing('full', 10),
    erase_devices_express: erasing('express', 0),
  },
  deploy: { erase_devices_metadata: erasing('metadata', 0) },
};
