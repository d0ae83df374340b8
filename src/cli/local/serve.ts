import { missingBootFiles } from '../../artifacts/boot-files.ts';
import { formatCidr, formatRange } from '../../model/ip.ts';
import { dataFolder } from '../../platform/data-folder.ts';
import { VERSION } from '../../platform/installation.ts';
import { createLog } from '../../platform/log.ts';
import type { Server } from '../../server/server.ts';
import { startServer } from '../../server/server.ts';
import { formatTable } from '../terminal.ts';
import type { SettingFlags } from './serve-settings.ts';
import { loadSettings } from './serve-settings.ts';
import { stopRequested } from './signals.ts';

/** What is running, and what an operator still has to do before a machine can boot. */
function overview(
  { url, machineUrls, services: { settings, folder, subnets, cluster } }: Server,
  unused: readonly string[],
): string {
  const [machineUrl] = machineUrls;
  const open = settings.DEFAULT.auth_strategy === 'noauth';
  const { roles } = settings.DEFAULT;
  const bootsMachines = roles.includes('netboot');
  const rows = [
    ...(settings.database.connection ? [['Roles', roles.join(', ')]] : []),
    ['Data', folder.root],
    ...(roles.includes('api') ? [['Credentials', open ? 'none are asked for' : folder.clouds]] : []),
    ...(roles.includes('api') ? [['Console', `${url}/ui/`]] : []),
    ...machineUrls.map((each) => ['Machines', each]),
    ...subnets.map(({ cidr, range }) => [
      'DHCP',
      `${formatCidr(cidr)}, ${range ? `leasing ${formatRange(range)}` : 'reservations only'}`,
    ]),
  ];
  if (!machineUrl && bootsMachines)
    rows.push(['Missing', 'No machine can boot from here yet. Add --interface NAME --dhcp-range FIRST-LAST.']);
  if (machineUrl) rows.push(['Images', `${folder.images}/NAME is served as ${machineUrl}/images/NAME`]);
  if (machineUrl && settings.dhcp.proxy) rows.push(['DHCP', "boot files only, beside the site's own server"]);
  else if (machineUrl && subnets.length === 0)
    rows.push([
      'DHCP',
      `off. Add --dhcp-range FIRST-LAST or --proxy-dhcp, or have your own server send iPXE to ${machineUrl}/boot.ipxe`,
    ]);
  if (cluster.paused !== undefined) rows.push(['Paused', cluster.paused]);
  if (bootsMachines) rows.push(...missingBootFiles(folder.boot).map((problem) => ['Missing', problem]));
  if (unused.length > 0) rows.push(['No effect', unused.join(', ')]);
  return `${formatTable(rows)}\nRackwake ${VERSION} is ready at ${url}`;
}

export async function serve(
  options: SettingFlags & { readonly data?: string; readonly resetAdmin?: boolean },
): Promise<void> {
  const { settings, unused } = await loadSettings(options, process.env);
  const stop = stopRequested();
  const { debug, log_level } = settings.DEFAULT;
  const site = { settings, folder: dataFolder(options.data), log: createLog(debug ? 'debug' : log_level) };
  const server = await startServer(site, { resetAdministrator: options.resetAdmin });
  console.log(overview(server, unused));
  await stop;
  await server.close();
}
