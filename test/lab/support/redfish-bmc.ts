/**
 * A program: our simulated Redfish BMC, in front of the QEMU machine of the present folder.
 * Its arguments are the vendor and the firmware. It prints the node's driver_info.
 */
import { execFileSync } from 'node:child_process';
import { appendFileSync, writeFileSync } from 'node:fs';
import { MiB } from '../../../src/model/size.ts';
import { SimulatedRedfish } from '../../../src/sim/redfish/bmc.ts';

const [vendor, bootMode] = process.argv.slice(2);
const chassis = (...words) => execFileSync('./chassis', words);

let state = 'off';

/** QEMU wants a file, so the disc is copied, in ranges that fit no boundary within it. */
async function start(device, cd) {
  const RANGE = 3 * MiB + 1;
  const bootsCd = device === 'cdrom' && cd;
  writeFileSync('cd.iso', '');
  for (let at = 0; bootsCd && at < cd.size; at += RANGE) appendFileSync('cd.iso', await cd.read(at, RANGE));
  chassis('set', 'boot', bootsCd ? 'cdrom' : device === 'pxe' ? 'pxe' : 'default');
  if (state !== 'starting') return;
  chassis('set', 'power', '1');
  state = 'started';
}

const machine = {
  // A guest may shut itself down.
  get on() {
    return state === 'starting' || (state === 'started' && String(chassis('get', 'power')).includes('power:1'));
  },
  powerOn(device, { cd }) {
    state = 'starting';
    start(device, cd).catch((error) => appendFileSync('console.log', `The BMC could not start it: ${error}\n`));
  },
  powerOff() {
    state = 'off';
    chassis('set', 'power', '0');
  },
};

const bmc = await SimulatedRedfish.start({ vendor, systems: [{ machine, bootMode }] });
console.log(JSON.stringify(bmc.driverInfo));
