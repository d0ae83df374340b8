import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { run } from '../../support/programs.ts';
import { scratch } from '../../support/scratch.ts';
import { BMC } from './machine.ts';

const SERIAL_PORT = 9003;

/**
 * A diskless QEMU machine, powered off, whose serial port is OpenIPMI's `ipmi_sim`'s Serial-over-LAN. `commands` go into
 * the simulator's own set-up file.
 */
export async function serialMachine(net, commands = '') {
  const folder = scratch();
  const write = (name, lines) => writeFileSync(join(folder, name), `${lines.join('\n')}\n`);
  write('lan.conf', [
    ...['name "machine"', 'set_working_mc 0x20', 'startlan 1', `addr 127.0.0.1 ${BMC.port}`, 'priv_limit admin'],
    ...['allowed_auths_admin md5', `guid ${'a1'.repeat(16)}`, 'endlan', `chassis_control "${folder}/chassis"`],
    `sol "telnet:127.0.0.1:${SERIAL_PORT}" 115200`,
    `user 2 true "${BMC.username}" "${BMC.password}" admin 10 md5`,
  ]);
  write('sim.emu', [
    'mc_setbmc 0x20',
    'mc_add 0x20 0 no-device-sdrs 0x23 9 8 0x9f 0x1291 0xf02',
    commands,
    'mc_enable 0x20',
  ]);
  write('arguments', [
    ...['-accel', 'tcg', '-machine', 'q35,graphics=off', '-m', 64, '-nodefaults', '-display', 'none'],
    // The firmware waits at its boot menu for a key, and starts over whenever it has found nothing to boot.
    ...['-boot', 'menu=on,splash-time=4000,reboot-timeout=500', '-serial', 'chardev:sol'],
    ...['-chardev', `socket,id=sol,host=127.0.0.1,port=${SERIAL_PORT},server=on,wait=off,telnet=on`],
  ]);
  write('boot', ['default']);
  write('emulator', ['qemu-system-x86_64']);
  symlinkSync(join(import.meta.dirname, 'chassis'), join(folder, 'chassis'));
  mkdirSync(join(folder, 'state'));
  onTestFinished(() => run([join(folder, 'chassis'), 'set', 'power', '0']));

  async function startBmc() {
    const bmc = net.start(['ipmi_sim', '-n', '-c', 'lan.conf', '-f', 'sim.emu', '-s', 'state'], { cwd: folder });
    await expect.poll(() => net.run(['ss', '-uln'])).toContain(`:${BMC.port} `);
    return bmc;
  }
  return { bmc: await startBmc(), startBmc };
}
