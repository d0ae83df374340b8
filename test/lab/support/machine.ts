import { randomUUID } from 'node:crypto';
import {
  closeSync,
  copyFileSync,
  mkdirSync,
  openSync,
  readFileSync,
  readSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { expect, onTestFailed, onTestFinished } from 'vitest';
import { GiB } from '../../../src/model/size.ts';
import { run } from '../../support/programs.ts';
import { scratch } from '../../support/scratch.ts';

export const BMC = { port: 6230, username: 'admin', password: 'lab-secret' };
export const IPMI_INFO = {
  ipmi_address: '127.0.0.1',
  ipmi_port: BMC.port,
  ipmi_username: BMC.username,
  ipmi_password: BMC.password,
};
export const MAC = '52:54:00:77:00:01';

/** OpenIPMI's BMC simulator on the namespace's loopback. It calls `folder/chassis` to work the machine. */
export async function startIpmiSim(net, folder, uuid = randomUUID()) {
  const settings = `name "machine"
set_working_mc 0x20
startlan 1
  addr 127.0.0.1 ${BMC.port}
  priv_limit admin
  allowed_auths_admin md5
  guid ${uuid.replaceAll('-', '')}
endlan
chassis_control "${folder}/chassis"
user 2 true "${BMC.username}" "${BMC.password}" admin 10 md5
`;
  writeFileSync(join(folder, 'lan.conf'), settings);
  writeFileSync(
    join(folder, 'sim.emu'),
    'mc_setbmc 0x20\nmc_add 0x20 0 no-device-sdrs 0x23 9 8 0x9f 0x1291 0xf02\nmc_enable 0x20\n',
  );
  mkdirSync(join(folder, 'state'));
  net.start(['ipmi_sim', '-n', '-c', 'lan.conf', '-f', 'sim.emu', '-s', 'state'], { cwd: folder });
  await expect.poll(() => net.run(['ss', '-uln'])).toContain(`:${BMC.port} `);
}

/** A second `ipmi_sim`, wired to the guest's own IPMI port. Returns QEMU's arguments for that. */
export async function startInnerBmc(net, address) {
  const cwd = scratch();
  const lan = `#!/bin/sh\nshift\nfor key; do case $key in
    ip_addr) echo ip_addr:${address} ;; ip_addr_src) echo $key:static ;; *mac*) echo $key:52:54:00:77:0b:0c ;; *) echo $key:0.0.0.0 ;;
  esac; done\n`;
  writeFileSync(join(cwd, 'lan'), lan, { mode: 0o755 });
  const settings = `name "inner"\nset_working_mc 0x20\nstartlan 1\n addr 127.0.0.1 6231\n priv_limit admin\n allowed_auths_admin md5\n guid ${'a1'.repeat(16)}\n lan_config_program "${cwd}/lan"\nendlan\nserial 15 127.0.0.1 9002 codec VM\n`;
  writeFileSync(join(cwd, 'lan.conf'), settings);
  writeFileSync(
    join(cwd, 'sim.emu'),
    'mc_setbmc 0x20\nmc_add 0x20 0 no-device-sdrs 0x23 9 8 0x9f 0x1291 0xf02\nmc_enable 0x20\n',
  );
  mkdirSync(join(cwd, 'state'));
  net.start(['ipmi_sim', '-n', '-c', 'lan.conf', '-f', 'sim.emu', '-s', 'state'], { cwd });
  await expect.poll(() => net.run(['ss', '-tln'])).toContain(':9002 ');
  return [
    ...['-chardev', 'socket,id=ipmi,host=127.0.0.1,port=9002,reconnect=1'],
    ...['-device', 'ipmi-bmc-extern,id=bmc,chardev=ipmi', '-device', 'isa-ipmi-kcs,bmc=bmc'],
  ];
}

/** Our own Redfish simulator, as a program on the namespace's loopback. Returns the node's driver_info. */
async function startRedfish(net, folder, vendor, firmware) {
  const outfile = join(folder, 'bmc.mjs');
  const entryPoints = [join(import.meta.dirname, 'redfish-bmc.ts')];
  await build({ entryPoints, outfile, bundle: true, platform: 'node', format: 'esm' });
  const [line] = await net.start([process.execPath, outfile, vendor, firmware], { cwd: folder }).printed(/\{.*\}/);
  return JSON.parse(line);
}

function diskFile(path, gib) {
  writeFileSync(path, '');
  truncateSync(path, gib * GiB);
  return {
    path,
    read(position, length) {
      const file = openSync(path, 'r');
      const bytes = Buffer.alloc(length);
      readSync(file, bytes, 0, length, position);
      closeSync(file);
      return bytes;
    },
  };
}

/** A QEMU machine, powered off, plugged into a bridge. Its BMC is `ipmi_sim`, unless `redfish` names a vendor. */
export async function virtualMachine(
  net,
  {
    firmware,
    bridge = 'br0',
    nic = 'virtio-net-pci',
    disks = [{ gib: 5, device: 'virtio-blk-pci' }],
    memory = 1024,
    extra = [],
    redfish = '',
    secureBoot = false,
    architecture = 'x86_64',
    /** Which of UEFI's network boots it has. */
    netboot = { family: 4, pxe: true },
  },
) {
  const folder = scratch();
  const uuid = randomUUID();
  const at = (name) => join(folder, name);
  await net.ip('tuntap add tap0 mode tap', `link set tap0 master ${bridge} up`);
  const isArm = architecture === 'arm64';
  const ovmf = (part) =>
    isArm ? `/usr/share/AAVMF/AAVMF_${part}.fd` : `/usr/share/OVMF/OVMF_${part}_4M${secureBoot ? '.ms' : ''}.fd`;
  const without = (feature) => ['-fw_cfg', `name=opt/org.tianocore/${feature}Support,string=n`];
  copyFileSync(ovmf('VARS'), at('vars.fd'));

  const uefi = firmware === 'uefi';
  const args = [
    ...['-accel', 'tcg', '-m', memory, '-nodefaults', '-display', 'none', '-uuid', uuid],
    ...(isArm ? ['-machine', 'virt', '-cpu', 'cortex-a57'] : ['-machine', 'q35']),
    ...['-chardev', `file,id=console,path=${at('console.log')},append=on`, '-serial', 'chardev:console'],
    ...(uefi ? ['-drive', `if=pflash,format=raw,readonly=on,file=${ovmf('CODE')}`] : ['-machine', 'graphics=off']),
    // With both families the firmware spends three minutes on boot entries that nobody answers before it tries the disk.
    ...(uefi
      ? [
          '-drive',
          `if=pflash,format=raw,file=${at('vars.fd')}`,
          ...without(netboot.family === 4 ? 'IPv6' : 'IPv4'),
          ...(netboot.pxe ? [] : without(`IPv${netboot.family}PXE`)),
        ]
      : []),
    // HTTP boot fails at once if the link-local address is still being checked for duplicates.
    ...(netboot.family === 6 ? ['-boot', 'menu=on,splash-time=5000'] : []),
    ...(secureBoot ? ['-machine', 'smm=on', '-global', 'driver=cfi.pflash01,property=secure,value=on'] : []),
    ...['-netdev', 'tap,id=net,ifname=tap0,script=no,downscript=no'],
    // With no ROM, UEFI uses its own PXE client, which has to fetch iPXE over TFTP.
    ...['-device', `${nic},netdev=net,mac=${MAC},bootindex=NIC_BOOT_INDEX${uefi ? ',romfile=' : ''}`],
    ...extra,
    ...disks.flatMap(({ device }, index) => [
      ...['-drive', `file=${at(`disk${index}`)},format=raw,if=none,discard=unmap,id=disk${index}`],
      ...['-device', `${device},drive=disk${index},serial=LAB${index},bootindex=${index + 2}`],
    ]),
  ];
  writeFileSync(at('arguments'), `${args.join('\n')}\n`);
  writeFileSync(at('emulator'), `qemu-system-${isArm ? 'aarch64' : 'x86_64'}\n`);
  writeFileSync(at('boot'), 'default\n');
  writeFileSync(at('console.log'), '');
  symlinkSync(join(import.meta.dirname, 'chassis'), at('chassis'));

  let screen = '';
  const console = () => readFileSync(at('console.log'), 'latin1');
  onTestFinished(async () => {
    screen = console();
    await run([at('chassis'), 'set', 'power', '0']);
  });
  onTestFailed(() =>
    process.stderr.write(`The end of the machine's console:\n${screen.replaceAll('\x1b', '').slice(-4000)}\n`),
  );
  const driverInfo = await (redfish ? startRedfish(net, folder, redfish, firmware) : startIpmiSim(net, folder, uuid));
  return {
    driverInfo,
    disks: disks.map(({ gib }, index) => diskFile(at(`disk${index}`), gib)),
    console,
    clearConsole: () => writeFileSync(at('console.log'), ''),
    shows: (text) =>
      expect.poll(() => console().includes(text), { timeout: 300_000, interval: 250, message: text }).toBe(true),
    powerOn: () => net.run([at('chassis'), 'set', 'power', '1']),
  };
}
