/** A machine that is expected: one row of a vendor's sheet or of a cabling plan. */
import * as z from 'zod';
import { nodeName } from './inputs.ts';
import { macText } from './mac.ts';
import { ipv4Text, portName, serialText, switchName } from './switch.ts';

/** What is left out stays as it is. */
export const expectedMachine = z
  .strictObject({
    name: nodeName,
    driver: z.string().min(1).max(255),
    serial: serialText,
    switch: switchName,
    port: portName,
    address: ipv4Text,
    bmc_switch: switchName,
    bmc_port: portName,
    bmc_mac: macText,
    bmc_username: z.string().min(1).max(64),
    bmc_password: z.string().min(1).max(256),
  })
  .partial()
  .required({ name: true });

export type ExpectedMachine = z.output<typeof expectedMachine>;

/** What an operator knows of a new board. The rest comes from discovery and from the BMC. */
export const replacement = z
  .strictObject({
    /** `old` may be left out for a node with one port. */
    macs: z.array(z.strictObject({ old: macText.optional(), new: macText })).max(64),
    bmc_address: z.string().min(1).max(255),
    bmc_username: z.string().min(1).max(64),
    bmc_password: z.string().min(1).max(256),
    bmc_fingerprint: z.string().min(1).max(255),
  })
  .partial();

export type Replacement = z.output<typeof replacement>;
