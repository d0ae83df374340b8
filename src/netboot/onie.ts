/** Switch installers for ONIE, at the URL that DHCP gave it and under the names that it tries by itself. */
import { open } from 'node:fs/promises';
import { basename } from 'node:path';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import type { Source } from '../artifacts/sources.ts';
import { ANY_PLATFORM, SWITCH_PATHS } from '../model/dhcp-clients.ts';
import { notFound } from '../model/problem.ts';
import type { Settings } from '../platform/settings.ts';
import { findBelow, sendFile } from './send-file.ts';
import type { Traffic } from './traffic.ts';

const DEFAULT_NAME = /^onie-(installer|updater)([.-][\w.-]{1,120})?$/;

/** A file under exactly one of ONIE's default names. What ONIE downloads it runs, so nothing else in the folder is served. */
export const findOnieFile = async ({ onie }: Settings, name: string): Promise<Source | undefined> =>
  onie.installer_dir && DEFAULT_NAME.test(name) ? findBelow(onie.installer_dir, name) : undefined;

/** In ONIE's order, for a platform such as `x86_64-accton_as7712_32x-r0`. It names its ASIC only when it asks by itself. */
function defaultNames(kind: 'installer' | 'updater', platform: string): string[] {
  const [, arch, machine, revision] = /^(\w+)-([\w.-]+)-r(\w+)$/.exec(platform) ?? [];
  const endings = arch ? [`-${arch}-${machine}-r${revision}`, `-${arch}-${machine}`, `-${machine}`, `-${arch}`] : [];
  return [...endings, ''].flatMap((ending) => [`onie-${kind}${ending}`, `onie-${kind}${ending}.bin`]);
}

type Request = FastifyRequest<{ Params: { platform?: string; rest?: string } }>;

function platformOf({ params, headers }: Request): string {
  if (params.platform && params.platform !== ANY_PLATFORM) return params.platform;
  const [arch, machine, revision] = [headers['onie-arch'], headers['onie-machine'], headers['onie-machine-rev']];
  return arch && machine ? `${arch}-${machine}-r${revision ?? 0}` : ANY_PLATFORM;
}

export function addOnieRoutes(app: FastifyInstance, settings: Settings, traffic: Traffic): void {
  const { installer_dir } = settings.onie;

  const get = (url: string, find: (request: Request) => Promise<Source | undefined>): unknown =>
    app.route({
      method: ['GET', 'HEAD'],
      url,
      async handler(request: Request, reply): Promise<unknown> {
        const file = await find(request);
        if (!file) throw notFound('There is no such file.');
        traffic.noteFrom(request.ip, { kind: 'http', message: `ONIE at ${request.ip} got ${basename(file.location)}` });
        return sendFile(reply, await open(file.location));
      },
    });

  get(`${SWITCH_PATHS.onie}/:platform`, async (request) => {
    const kind = request.headers['onie-operation'] === 'onie-update' ? 'updater' : 'installer';
    const names = defaultNames(kind, platformOf(request));
    const found = (await Promise.all(names.map((name) => findOnieFile(settings, name)))).find(Boolean);
    if (found) return found;
    const advice = installer_dir ? `Put one in ${installer_dir}, as ${names[0]}` : 'Set [onie] installer_dir';
    const message = `There is no ${kind} for ONIE at ${request.ip}. ${advice}`;
    traffic.noteFrom(request.ip, { kind: 'http', severity: 'warning', message });
    return undefined;
  });
  if (installer_dir) get('/onie-:rest', ({ params }) => findOnieFile(settings, `onie-${params.rest}`));
}
