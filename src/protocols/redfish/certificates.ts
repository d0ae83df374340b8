/** The certificate of the BMC's own web server. iLO 5 has a resource of its own for that. */
import type { Doc } from './doc.ts';
import type { Machine } from './machine.ts';
import { managerOf } from './manager.ts';
import { resetManager } from './power.ts';

export interface Requester {
  readonly name: string;
  readonly country: string;
  readonly province: string;
  readonly locality: string;
  readonly org: string;
  readonly unit: string;
}

/** `Doc.text` would fold its lines. */
const pemIn = (doc: Doc | undefined, field: string): string | undefined =>
  doc?.words(field).find((text) => text.includes('-----BEGIN'));

async function standardCollection(machine: Machine): Promise<string | undefined> {
  const protocols = await machine.find((await managerOf(machine)).link('NetworkProtocol'));
  return protocols?.link('HTTPS', 'Certificates');
}

async function ilosOwn(machine: Machine): Promise<Doc> {
  const security = await machine.find((await managerOf(machine)).link('Oem', 'Hpe', 'Links', 'SecurityService'));
  return machine.require(security?.link('HttpsCert'), 'a way to replace its certificate');
}

const service = async (machine: Machine): Promise<Doc> =>
  machine.require((await machine.root()).link('CertificateService'), 'a way to replace its certificate');

/** In PEM, if the BMC shows it. Throws if it takes no other. */
export async function readCertificate(machine: Machine): Promise<string | undefined> {
  const collection = await standardCollection(machine);
  return pemIn(collection ? (await machine.members(collection))[0] : await ilosOwn(machine), 'CertificateString');
}

/** `undefined` if the BMC needs time, and then `pendingRequest` has it later. */
export async function generateRequest(machine: Machine, who: Requester): Promise<string | undefined> {
  const collection = await standardCollection(machine);
  const common = { CommonName: who.name, Country: who.country, State: who.province, City: who.locality };
  if (!collection) {
    const body = { ...common, OrgName: who.org, OrgUnit: who.unit };
    return void (await machine.act(await ilosOwn(machine), 'HpeHttpsCert.GenerateCSR', body));
  }
  const { body } = await machine.act(await service(machine), 'CertificateService.GenerateCSR', {
    ...common,
    Organization: who.org,
    OrganizationalUnit: who.unit,
    CertificateCollection: { '@odata.id': collection },
  });
  const request = (body as { CSRString?: unknown } | undefined)?.CSRString;
  if (typeof request !== 'string') throw machine.lacks('the signing request that it was asked for');
  return request;
}

export const pendingRequest = async (machine: Machine): Promise<string | undefined> =>
  pemIn(await ilosOwn(machine), 'CertificateSigningRequest');

/** `pem` may have the key after the certificate. */
export async function installCertificate(machine: Machine, pem: string): Promise<void> {
  const collection = await standardCollection(machine);
  // iLO restarts by itself.
  if (!collection)
    return void (await machine.act(await ilosOwn(machine), 'HpeHttpsCert.ImportCertificate', { Certificate: pem }));
  const [present] = await machine.memberLinks(collection);
  const certificate = { CertificateString: pem, CertificateType: 'PEM' };
  const { body } = await (present
    ? machine.act(await service(machine), 'CertificateService.ReplaceCertificate', {
        ...certificate,
        CertificateUri: { '@odata.id': present },
      })
    : machine.post(collection, certificate));
  if (/ResetRequired|restart/i.test(JSON.stringify(body ?? ''))) await resetManager(machine);
}
