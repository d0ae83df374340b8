/** The BMC's own network port, time servers and certificate. */
import * as z from 'zod';
import type { JsonObject } from '../../model/json.ts';
import type { Context } from './context.ts';
import type { Reply, Request } from './tree.ts';
import { accept, Refusal, ROOT } from './tree.ts';

/** What follows on the socket when these settings change. */
interface Listener {
  moveTo(address: string): void;
  present(pem: string): void;
}

const ipv4 = z.strictObject({ Address: z.ipv4(), SubnetMask: z.ipv4(), Gateway: z.ipv4().optional() });
const nicChanges = z
  .strictObject({
    HostName: z.string(),
    FQDN: z.string(),
    StaticNameServers: z.array(z.string()),
    DHCPv4: z.strictObject({ DHCPEnabled: z.boolean() }),
    IPv4StaticAddresses: z.tuple([ipv4]),
    IPv6StaticAddresses: z.tuple([z.strictObject({ Address: z.ipv6(), PrefixLength: z.int().min(1).max(128) })]),
    IPv6StaticDefaultGateways: z.tuple([z.strictObject({ Address: z.ipv6() })]),
  })
  .partial();

const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----\n?/;
const STAND_IN_REQUEST = '-----BEGIN CERTIFICATE REQUEST-----\nU2ltdWxhdGVk\n-----END CERTIFICATE REQUEST-----\n';

export class Network {
  nic: JsonObject = { HostName: 'bmc', FQDN: '', StaticNameServers: ['0.0.0.0', '::'], DHCPv4: { DHCPEnabled: true } };
  ipv4: JsonObject = { Address: '127.0.0.1', SubnetMask: '255.0.0.0', Gateway: '0.0.0.0', AddressOrigin: 'DHCP' };
  ipv6: JsonObject[] = [{ Address: 'fe80::1', PrefixLength: 64, AddressOrigin: 'LinkLocal' }];
  ntp: JsonObject = { ProtocolEnabled: false, NTPServers: [] };
  timezone = 'UTC';
  certificate: string | null;
  /** What the last signing request was for. */
  requested: JsonObject | undefined;
  /** For the manager, and for the service's root. */
  readonly managerLinks: JsonObject;
  readonly certificateService: JsonObject;
  readonly #listener: Listener;

  constructor(context: Context, listener: Listener, certificate: string | undefined) {
    const { tree, managerPath, personality } = context;
    this.#listener = listener;
    this.certificate = certificate ?? null;
    tree.add(`${managerPath}/EthernetInterfaces/1`, {
      type: 'EthernetInterface.v1_6_0',
      get: () => ({
        ...this.nic,
        InterfaceEnabled: true,
        MACAddress: '52:54:00:FD:00:01',
        IPv4Addresses: [this.ipv4],
        IPv6Addresses: this.ipv6,
      }),
      patch: ({ body }) => this.#patchNic(body),
    });
    const protocols = `${managerPath}/NetworkProtocol`;
    const isIlo = personality.oem === 'Hpe';
    const certificates = `${protocols}/HTTPS/Certificates`;
    // A Dell shows only the subject and the dates.
    if (!isIlo)
      tree.add(`${certificates}/1`, {
        type: 'Certificate.v1_2_0',
        get: () => ({ ...(!personality.jobs && { CertificateString: this.certificate }) }),
      });
    const HTTPS = { Port: 443, ...(!isIlo && { Certificates: tree.collection(certificates, 'Certificate') }) };
    const ntp = z.strictObject({
      NTP: z.strictObject({ ProtocolEnabled: z.boolean(), NTPServers: z.array(z.string()) }),
    });
    this.managerLinks = {
      EthernetInterfaces: tree.collection(`${managerPath}/EthernetInterfaces`, 'EthernetInterface'),
      NetworkProtocol: tree.add(protocols, {
        type: 'ManagerNetworkProtocol.v1_5_0',
        get: () => ({ HTTPS, NTP: this.ntp }),
        patch: ({ body }) => void Object.assign(this.ntp, accept(ntp, body).NTP),
      }),
      ...(isIlo && { Oem: { Hpe: { Links: { SecurityService: this.#addIloSecurity(context) } } } }),
    };
    const service = `${ROOT}/CertificateService`;
    const replacement = z.object({
      CertificateString: z.string(),
      CertificateType: z.literal('PEM'),
      CertificateUri: z.object({ '@odata.id': z.literal(`${certificates}/1`) }),
    });
    this.certificateService = tree.fixed(service, 'CertificateService.v1_0_3', {
      Actions: {
        ...tree.action(service, 'CertificateService.GenerateCSR', ({ body }: Request): Reply => {
          this.requested = body;
          return { status: 200, body: { CSRString: STAND_IN_REQUEST } };
        }),
        ...tree.action(service, 'CertificateService.ReplaceCertificate', ({ body }) =>
          this.#install(accept(replacement, body).CertificateString),
        ),
      },
    });
  }

  #addIloSecurity({ tree, managerPath }: Context): JsonObject {
    const path = `${managerPath}/SecurityService/HttpsCert`;
    const Actions = {
      ...tree.action(path, 'HpeHttpsCert.GenerateCSR', ({ body }) => void Object.assign(this, { requested: body })),
      ...tree.action(path, 'HpeHttpsCert.ImportCertificate', ({ body }) =>
        this.#install(accept(z.object({ Certificate: z.string() }), body).Certificate),
      ),
    };
    const HttpsCert = tree.add(path, {
      type: 'HpeHttpsCert.v2_0_0',
      get: () => ({ Actions, CertificateSigningRequest: this.requested ? STAND_IN_REQUEST : null }),
    });
    return tree.fixed(`${managerPath}/SecurityService`, 'HpeSecurityService.v2_3_1', { Links: { HttpsCert } });
  }

  #install(pem: string): void {
    const [certificate] = CERTIFICATE.exec(pem) ?? [];
    if (!certificate) throw new Refusal(400, 'ActionParameterValueFormatError', 'That is not a certificate.');
    this.certificate = certificate;
    if (pem.includes('PRIVATE KEY')) this.#listener.present(pem);
  }

  #patchNic(body: JsonObject): void {
    const { IPv4StaticAddresses: [fixed] = [], ...rest } = accept(nicChanges, body);
    const [[fixed6] = [], [router] = []] = [rest.IPv6StaticAddresses, rest.IPv6StaticDefaultGateways];
    this.nic = { ...this.nic, ...rest, ...(router && { IPv6DefaultGateway: router.Address }) };
    // It shows this address, and does not listen there.
    if (fixed6)
      this.ipv6 = [
        ...this.ipv6.filter((each) => each.AddressOrigin !== 'Static'),
        { ...fixed6, AddressOrigin: 'Static' },
      ];
    if (rest.DHCPv4?.DHCPEnabled) this.ipv4 = { ...this.ipv4, AddressOrigin: 'DHCP' };
    if (!fixed) return;
    if (!fixed.Address.startsWith('127.'))
      throw new Refusal(400, 'PropertyValueNotInList', 'A simulated BMC stays on loopback.');
    if (fixed.Address !== this.ipv4.Address) this.#listener.moveTo(fixed.Address);
    this.ipv4 = { ...this.ipv4, ...fixed, AddressOrigin: 'Static' };
  }
}
