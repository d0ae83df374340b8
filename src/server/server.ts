import type { AddressInfo } from 'node:net';
import { hostname } from 'node:os';
import type { FastifyInstance } from 'fastify';
import { admitOperators } from '../api/admission.ts';
import { createApp } from '../api/app.ts';
import { addConsoleSockets } from '../api/native/console-socket.ts';
import { MACHINE_ROUTES, routesFor } from '../api/routes.ts';
import type { Gate } from '../auth/gate.ts';
import { openGate } from '../auth/gate.ts';
import { assertCloudSettings } from '../integrations/openstack/cloud.ts';
import { formatIp, isIpv4 } from '../model/ip.ts';
import { invalid, Problem } from '../model/problem.ts';
import type { Attachment } from '../netboot/attachments.ts';
import { attachmentsFor } from '../netboot/attachments.ts';
import { startDhcp } from '../netboot/dhcp-sockets.ts';
import { startDns } from '../netboot/dns.ts';
import { startFindme, startStatus } from '../netboot/findme.ts';
import { addFirmwareRoutes } from '../netboot/firmware.ts';
import { addGlanceRoutes } from '../netboot/glance.ts';
import { addBootRoutes } from '../netboot/http.ts';
import { addImageRoutes } from '../netboot/images.ts';
import { addInstallerRoutes } from '../netboot/installer.ts';
import { addMediaRoutes } from '../netboot/media.ts';
import { addOnieRoutes } from '../netboot/onie.ts';
import { addOwnFiles } from '../netboot/own-files.ts';
import { startTftp } from '../netboot/tftp.ts';
import { Traffic } from '../netboot/traffic.ts';
import { addZtpRoutes } from '../netboot/ztp.ts';
import { primaryOf } from '../networking/dns-updates.ts';
import { resolveSubnets } from '../networking/subnets.ts';
import { hostPort, isLoopback } from '../platform/hosts.ts';
import type { Listener } from '../platform/listening.ts';
import { listenProblem } from '../platform/listening.ts';
import { ROLES } from '../platform/settings/cluster.ts';
import type { Settings } from '../platform/settings.ts';
import { builtInRules } from '../provisioning/inspection/rules.ts';
import type { Services } from '../provisioning/services.ts';
import { keepAdministrator } from './administrator.ts';
import type { OnClose, Site } from './services.ts';
import { startConducting, startServices } from './services.ts';
import type { Tls } from './tls.ts';
import { loadTls, nameIn } from './tls.ts';
import { addWebConsole } from './web-console.ts';

export interface Server {
  /** The operators' API. */
  readonly url: string;
  /** Where machines reach us, one for each interface and family. */
  readonly machineUrls: readonly string[];
  readonly services: Services;
  close(): Promise<void>;
}

const WILDCARDS = ['0.0.0.0', '::'];

const NO_ADMISSION = (): Promise<never> => Promise.reject(new Problem('forbidden', 'Use the API port.'));

function assertSafe({ DEFAULT, api, database, netboot, subnets, dhcp }: Settings): void {
  if (!database.connection?.startsWith('postgres') && ROLES.some((role) => !DEFAULT.roles.includes(role))) {
    throw invalid(
      'Only one process can use the embedded database, so it must have every role. Give --database a postgres:// URL.',
    );
  }
  if (DEFAULT.auth_strategy === 'noauth' && !isLoopback(api.host_ip) && !api.allow_remote_noauth) {
    throw invalid(
      `Without authentication, anyone who reaches ${api.host_ip} could wipe machines. Drop --no-auth, listen on 127.0.0.1, or set [api] allow_remote_noauth = true.`,
    );
  }
  if (dhcp.enabled && (subnets.length > 0 || dhcp.proxy) && netboot.interfaces.length === 0)
    throw invalid('DHCP needs an interface to answer on. Name one with --interface.');
}

async function listen(
  app: FastifyInstance,
  where: Omit<Listener, 'protocol'>,
  onClose: OnClose,
  tls?: Tls,
): Promise<string> {
  onClose(() => app.close());
  await app.listen({ host: where.host, port: where.port }).catch((error: unknown) => {
    throw listenProblem(error, { ...where, protocol: 'tcp' });
  });
  // Nobody can connect to the wildcard address.
  const host = WILDCARDS.includes(where.host) ? '127.0.0.1' : where.host;
  const { port } = app.server.address() as AddressInfo;
  return tls ? `https://${hostPort(nameIn(tls.certificate, host), port)}` : `http://${hostPort(host, port)}`;
}

function advertisedUrl({ conductor, api }: Settings, listening: string): string {
  const url = new URL(conductor.advertise_url ?? listening);
  if (!conductor.advertise_url && WILDCARDS.includes(api.host_ip) && url.protocol === 'http:')
    url.hostname = hostname();
  return url.origin;
}

/** Opens every listener that it can, and then names all that it could not, so that one restart mends them all. */
async function startListeners(
  services: Services,
  attachments: readonly Attachment[],
  { gate, tls }: { readonly gate: Gate | undefined; readonly tls: Tls | undefined },
  onClose: OnClose,
): Promise<Pick<Server, 'url' | 'machineUrls'>> {
  const { settings, store, log } = services;
  const problems: string[] = [];
  const attempt = <T>(start: Promise<T>): Promise<T | undefined> =>
    start.catch((error: unknown) => {
      if (!(error instanceof Problem)) throw error;
      problems.push(error.message);
      return undefined;
    });

  const traffic = new Traffic(store, log);
  onClose(traffic.flush);
  const machineUrls: string[] = [];
  for (const attachment of attachments) {
    const app = createApp({
      services,
      routes: MACHINE_ROUTES,
      admit: NO_ADMISSION,
    });
    addBootRoutes(app, services, traffic);
    addImageRoutes(app, services, traffic);
    addGlanceRoutes(app, services, traffic);
    addInstallerRoutes(app, services, traffic);
    addFirmwareRoutes(app, services);
    addMediaRoutes(app, services, traffic);
    addOnieRoutes(app, settings, traffic);
    addZtpRoutes(app, services, traffic);
    addOwnFiles(app, services, traffic);
    const where = {
      service: 'boot files',
      host: formatIp(attachment.address),
      port: settings.netboot.http_port,
      setting: '[netboot] http_port',
    };
    const origin = (await attempt(listen(app, where, onClose))) ?? '';
    machineUrls.push(origin);
    for (const start of settings.discovery.findme && isIpv4(attachment.address) ? [startFindme, startStatus] : []) {
      const started = await attempt(start(services, traffic, where.host));
      if (started) onClose(started.close);
    }
    const tftp = settings.pxe.tftp_enabled && (await attempt(startTftp(services, traffic, attachment, origin)));
    const dhcp = await Promise.all(startDhcp(services, traffic, attachment, origin).map(attempt));
    const dns = await attempt(startDns(services, traffic, attachment));
    if (settings.onie.installer_dir && settings.onie.http_port !== where.port) {
      const installers = createApp({ services, routes: [], admit: NO_ADMISSION });
      addOnieRoutes(installers, settings, traffic);
      const onie = { service: "ONIE's default names", port: settings.onie.http_port, setting: '[onie] http_port' };
      await attempt(listen(installers, { ...where, ...onie }, onClose));
    }
    for (const started of [tftp, dns, ...dhcp]) if (started) onClose(started.close);
  }

  const { host_ip, port, public_endpoint } = settings.api;
  const trust = tls?.trustFile ? { ca: tls.options.cert } : {};
  const admit = admitOperators(services, gate);
  const api = createApp({
    services,
    routes: routesFor(settings.DEFAULT.roles),
    base: public_endpoint,
    tls: tls?.options,
    trust,
    admit,
  });
  addConsoleSockets(api, services, admit, trust);
  if (settings.DEFAULT.roles.includes('api')) addWebConsole(api);
  const url = await attempt(
    listen(api, { service: 'the API', host: host_ip, port, setting: '--listen' }, onClose, tls),
  );
  if (!url || problems.length > 0) throw invalid(problems.join('\n'));
  return { url, machineUrls };
}

/** Starts the whole server. If any part fails, what had started is stopped again. */
export async function startServer(
  site: Site,
  options: { readonly resetAdministrator?: boolean } = {},
): Promise<Server> {
  const { settings } = site;
  assertSafe(settings);
  // A bad file is better found now than at the end of the first inspection.
  await builtInRules(settings.inspection_rules.built_in_rules);
  if (settings.DEFAULT.roles.includes('conductor')) await primaryOf(settings);
  await assertCloudSettings(settings);
  const tls = await loadTls(settings);
  const gate = settings.DEFAULT.auth_strategy === 'noauth' ? undefined : await openGate(settings, site.log);
  if (gate && !tls && !isLoopback(settings.api.host_ip) && !settings.api.public_endpoint?.startsWith('https:')) {
    site.log.warn('Credentials cross the network unencrypted. Set [api] enable_ssl_api, cert_file and key_file.');
  }
  const { roles } = settings.DEFAULT;
  const attachments = await attachmentsFor(settings);
  const subnets = resolveSubnets(
    // Other processes are not on those networks, and know only the subnets that state their own.
    settings.subnets.filter(({ cidr }) => cidr || roles.includes('netboot')),
    attachments.map(({ cidr }) => cidr),
    settings.dns.zone,
  );

  const closers: (() => Promise<unknown>)[] = [];
  const onClose: OnClose = (closer) => void closers.unshift(closer);
  const close = async (): Promise<void> => {
    for (const closer of closers.splice(0)) await closer();
  };
  try {
    const services = await startServices(site, subnets, onClose);
    const { url, machineUrls } = await startListeners(services, attachments, { gate, tls }, onClose);
    const address = { endpoint: settings.api.public_endpoint ?? url, cacert: tls?.trustFile };
    if (roles.includes('api')) await keepAdministrator(services, address, options.resetAdministrator ?? false);
    if (roles.includes('conductor')) await startConducting(services, advertisedUrl(settings, url), onClose);
    return { url, machineUrls, services, close };
  } catch (error) {
    await close();
    throw error;
  }
}
