/** What hardware pipelines ask of the agent: to run a script, and to pass a command to the BMC. */
import * as z from 'zod';
import { scriptJob } from '../../model/hardware/scripts.ts';
import type { Json } from '../../model/json.ts';
import { parse } from '../../model/parse.ts';
import { invalid, messageOf } from '../../model/problem.ts';
import { COMPLETION } from '../../protocols/ipmi/message.ts';
import { runWithin } from '../system.ts';
import type { Offers, Workshop } from '../workshop.ts';
import { fetchTools, TOOLS } from './tools.ts';

const request = z.object({ bytes: z.array(z.int().min(0).max(255)).min(2).max(64) });
const BMC_SECONDS = 20;

/** The completion code, then the data. With no BMC, every command is unknown. */
async function askBmc({ system }: Workshop, bytes: readonly number[]): Promise<number[]> {
  await system.run('modprobe', ['-a', 'ipmi_si', 'ipmi_devintf']).catch(() => {});
  try {
    const printed = await runWithin(system, BMC_SECONDS, 'ipmitool', 'raw', ...bytes.map(String));
    return [COMPLETION.ok, ...Buffer.from(printed.replace(/\s/g, ''), 'hex')];
  } catch (error) {
    const [, code] = /rsp=(0x\w+)/.exec(messageOf(error)) ?? [];
    if (code) return [Number(code)];
    if (/Could not open device/.test(messageOf(error))) return [COMPLETION.invalidCommand];
    throw error;
  }
}

export const TASKS: Offers = {
  commands: {
    'tasks.ask_bmc': {
      background: false,
      aside: true,
      run: (shop, params) => askBmc(shop, parse(request, params, 'params').bytes),
    },
    'tasks.run_script': {
      background: true,
      async run(shop, params): Promise<Json> {
        const job = parse(scriptJob, params, 'params');
        const { system, signal } = shop;
        if (!system.runScript) throw invalid('This agent is not in a ramdisk, so it runs no scripts.');
        await fetchTools(shop, job);
        const tools = system.path(TOOLS);
        const env = { ...job.env, RS_TOOLS: tools, PATH: `${tools}:${tools}/bin:${process.env.PATH}` };
        return system.runScript({ ...job, env }, { signal });
      },
    },
  },
};
