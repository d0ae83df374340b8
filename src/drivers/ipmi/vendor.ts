/** The `ipmitool` vendor interface. */
import * as z from 'zod';
import type { Json } from '../../model/json.ts';
import { flag, parse, textAs } from '../../model/parse.ts';
import { DONE } from '../../model/step.ts';
import { COMMANDS } from '../../protocols/ipmi/message.ts';
import { hex } from '../../protocols/ipmi/states.ts';
import type { Call, VendorInterface, VendorMethod } from '../interfaces.ts';
import { ON_REQUEST, offered } from '../interfaces.ts';
import { askBmc, ipmiImplementation } from './bmc.ts';
import { resetBmc } from './chassis.ts';

const MAX_RAW_BYTES = 255;
const LAST_NET_FN = 0x3e;

/** As `ipmitool raw` reads a number: hexadecimal after `0x`, octal after `0`, otherwise decimal. */
function byteOf(word: string): number {
  if (/^0[0-7]*$/.test(word)) return Number.parseInt(word, 8);
  return /^(0x[0-9a-f]+|[1-9]\d*)$/i.test(word) ? Number(word) : Number.NaN;
}

function rawRequest(text: string): number[] | undefined {
  const bytes = text.trim().split(/\s+/).map(byteOf);
  const [netFn = 1] = bytes;
  const fits = bytes.length >= 2 && bytes.length <= MAX_RAW_BYTES && bytes.every((byte) => byte <= 0xff);
  return fits && netFn % 2 === 0 && netFn <= LAST_NET_FN ? bytes : undefined;
}

const rawBytes = textAs(rawRequest, 'an even network function, a command and its data, such as "0x06 0x01"');

/** It stays text in a stored run, and is checked before the run is. */
const rawArgs = z.strictObject({
  raw_bytes: z.string().superRefine((text, context) => {
    for (const { message } of rawBytes.safeParse(text).error?.issues ?? []) context.addIssue(message);
  }),
});

/** Returns the answer's data, in the form of the request. */
async function sendRaw(call: Call, { raw_bytes }: z.output<typeof rawArgs>): Promise<string> {
  const [netFn = 0, code = 0, ...data] = parse(rawBytes, raw_bytes, 'raw_bytes');
  const command = { netFn, code, name: `the command ${hex(netFn)} ${hex(code)}`, once: true };
  return [...(await askBmc(call, command, ...data))].map(hex).join(' ');
}

const ACTION = { httpMethods: ['POST'], async: true, exclusive: true } as const;

const send_raw: VendorMethod<z.output<typeof rawArgs>> = {
  ...ACTION,
  description: 'Sends raw_bytes, such as "0x06 0x01", to the BMC once. The answer goes to the node\'s journal.',
  args: rawArgs,
  run: sendRaw,
};

const bmc_reset: VendorMethod<{ warm: boolean }> = {
  ...ACTION,
  description: 'Restarts the BMC: warm unless warm is false.',
  args: z.strictObject({ warm: flag.default(true) }),
  async run(call, { warm }): Promise<Json> {
    await resetBmc(call, warm ? COMMANDS.warmReset : COMMANDS.coldReset);
    return null;
  },
};

export const ipmiVendor: VendorInterface = {
  ...ipmiImplementation,
  methods: { send_raw, bmc_reset },
  steps: {
    send_raw: offered({
      priority: ON_REQUEST,
      args: rawArgs,
      onCrash: 'ask',
      async run({ node, signal, args, note }, kit) {
        note({ kind: 'bmc', message: `send_raw returned "${await sendRaw({ kit, node, signal }, args)}"` });
        return DONE;
      },
    }),
  },
};
