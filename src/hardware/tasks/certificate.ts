/** The certificate of the BMC's web server: a request to sign, and then the certificate. */
import { createPrivateKey, X509Certificate } from 'node:crypto';
import type { Difference } from '../../model/hardware/check.ts';
import type { Params } from '../../model/hardware/params.ts';
import { invalid } from '../../model/problem.ts';
import type { Outcome } from '../../model/step.ts';
import { DONE } from '../../model/step.ts';
import type { Requester } from '../../protocols/redfish/certificates.ts';
import {
  generateRequest,
  installCertificate,
  pendingRequest,
  readCertificate,
} from '../../protocols/redfish/certificates.ts';
import type { Machine } from '../../protocols/redfish/machine.ts';
import { redfishAdmin } from '../../protocols/redfish/manager.ts';
import { planPipelineTask } from '../planned.ts';
import type { BuiltIn, Subject, Turn } from '../subject.ts';
import { anyRedfish, hasRedfish, leave, setOutputs } from '../subject.ts';
import type { Handover, Progress } from './access.ts';
import { goesInBand, handOver } from './access.ts';

function machineFor(subject: Subject): Machine {
  if (!hasRedfish(subject)) throw invalid("The BMC's certificate can be set only over Redfish.");
  return anyRedfish(subject);
}

function attempt<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** With its key, if that is declared. */
function wantedCertificate(params: Params): { pem: string; fingerprint: string } | undefined {
  const [pem, key] = [params.get('ipmi/configure/certificate'), params.get('ipmi/configure/key')];
  if (!pem) return undefined;
  const certificate = attempt(() => new X509Certificate(pem));
  if (!certificate) throw invalid('ipmi/configure/certificate is not a certificate in PEM.');
  if (Date.parse(certificate.validTo) < Date.now())
    throw invalid(`ipmi/configure/certificate ran out on ${certificate.validTo}.`);
  if (key && !attempt(() => certificate.checkPrivateKey(createPrivateKey(key))))
    throw invalid("ipmi/configure/key is not that certificate's key, in PEM and with no passphrase.");
  return { pem: `${pem.trim()}\n${key ? `${key.trim()}\n` : ''}`, fingerprint: certificate.fingerprint256 };
}

/** Anyone on the provisioning network can pose as a new machine and its BMC, and must not get a shared key that way. */
const isStranger = ({ node, params }: Subject): boolean =>
  node.provision_state === 'enroll' && (params.find('ipmi/configure/key')?.sources[0] ?? 'node') !== 'node';

const KEPT_BACK = 'its key is from a profile, and the node is not managed yet';

const certificate: Handover = {
  what: 'certificate',
  async differences(subject): Promise<Difference[]> {
    const want = wantedCertificate(subject.params)?.fingerprint;
    if (!want) return [];
    // Some BMCs show only its subject and dates.
    const shown = await readCertificate(machineFor(subject));
    const have =
      attempt(() => new X509Certificate(shown ?? '').fingerprint256) ??
      subject.params.get('ipmi/certificate-installed');
    const held = isStranger(subject) ? KEPT_BACK : undefined;
    return have === want ? [] : [{ kind: 'BMC certificate', name: 'for HTTPS', have: have ?? null, want, held }];
  },
  async prepare({ params, node }) {
    const fingerprint = wantedCertificate(params)?.fingerprint ?? null;
    return {
      driver_info: { ...(node.driver_info.redfish_fingerprint ? { redfish_fingerprint: fingerprint } : {}) },
      outputs: { 'ipmi/certificate-installed': fingerprint },
    };
  },
  async send(subject): Promise<void> {
    const wanted = wantedCertificate(subject.params);
    if (wanted) await installCertificate(machineFor(subject), wanted.pem);
  },
};

const PARTS = ['hostname', 'cert-country', 'cert-province', 'cert-locality', 'cert-org', 'cert-org-unit'] as const;

function wantedRequest(params: Params): Requester | undefined {
  if (!params.get('ipmi/configure/generate-csr') || params.get('ipmi/csr')) return undefined;
  const missing = PARTS.map((part) => `ipmi/configure/${part}` as const).filter((name) => !params.get(name));
  if (missing.length > 0) throw invalid(`A signing request needs ${missing.join(', ')}.`);
  const [host, country = '', province = '', locality = '', org = '', unit = ''] = PARTS.map((part) =>
    params.get(`ipmi/configure/${part}`),
  );
  const name = [host, params.get('ipmi/configure/domain')].filter(Boolean).join('.');
  return { name, country, province, locality, org, unit };
}

const REQUEST_POLL_MS = 2000;

/** `memory` is set while the BMC is at work on it. */
async function requestSigning(turn: Turn<Progress>, who: Requester): Promise<Outcome<Progress>> {
  const machine = machineFor(turn);
  const request = turn.memory ? await pendingRequest(machine) : await generateRequest(machine, who);
  if (!request)
    return {
      kind: 'wait',
      reason: "the BMC's signing request",
      pollMs: REQUEST_POLL_MS,
      memory: { at: 0, phase: 'look', since: 0 },
    };
  setOutputs(turn, { 'ipmi/csr': request });
  // That task may set the certificate, so this one comes again after it.
  const signer = turn.params.get('ipmi/configure/post-csr-task');
  const tasks = [...(signer ? [signer] : []), 'ipmi-install-cert'];
  return { kind: 'done', insert: tasks.map((task) => planPipelineTask({ ...turn.args, task })) };
}

export const bmcCertificate: BuiltIn<Progress> = {
  async compare(subject): Promise<Difference[]> {
    const who = wantedRequest(subject.params);
    if (goesInBand(subject) || !(who ?? wantedCertificate(subject.params))) return [];
    const request = who
      ? [{ kind: 'signing request', name: `for ${who.name}`, have: null, want: null, unseen: true }]
      : [];
    return [...request, ...(await certificate.differences(subject, redfishAdmin(machineFor(subject))))];
  },

  async run(turn): Promise<Outcome<Progress>> {
    if (goesInBand(turn)) return DONE;
    const who = wantedRequest(turn.params);
    if (who) return requestSigning(turn, who);
    if (!wantedCertificate(turn.params)) return DONE;
    if (isStranger(turn)) return leave(turn, `the certificate: ${KEPT_BACK}`);
    return (await handOver([certificate], turn, redfishAdmin(machineFor(turn)))) ?? DONE;
  },
};
