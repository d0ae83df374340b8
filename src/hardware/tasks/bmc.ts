/** The BMC's services, address and account. */
import type { Account, Addressing, BmcAdmin } from '../../model/hardware/bmc.ts';
import {
  addressDifferences,
  addressKeys,
  dialectOf,
  familyOf,
  inventoryOutputs,
  loginKeys,
  serviceDifferences,
  UNADDRESSED,
  wantedAddress,
  wantedServices,
} from '../../model/hardware/bmc.ts';
import type { Difference } from '../../model/hardware/check.ts';
import type { JsonObject } from '../../model/json.ts';
import { invalid } from '../../model/problem.ts';
import type { Outcome } from '../../model/step.ts';
import { DONE } from '../../model/step.ts';
import { timestamp } from '../../model/time.ts';
import { ipmiAdmin } from '../../protocols/ipmi/admin.ts';
import { updateRecord } from '../declared.ts';
import type { BuiltIn, Subject } from '../subject.ts';
import { hasAgent, leave, setOutputs, speaks } from '../subject.ts';
import type { Handover, Progress } from './access.ts';
import { goesInBand, handOver, NO_WAY_IN, NOTHING_PENDING, overTheNetwork, withBmc } from './access.ts';
import { randomPassword } from './passwords.ts';
import { assertUnclaimed, reservation } from './reservation.ts';

const DAY_MS = 86_400_000;

const infoOf = ({ kit, node }: Subject): JsonObject => kit.vault.reveal(node).driver_info;

const loginDialect = (subject: Subject): string =>
  dialectOf(infoOf(subject), speaks(subject, 'management', 'redfish_address') ? 'redfish' : 'ipmi');

const services: Handover = {
  what: 'host name and services',
  async differences(subject, admin): Promise<Difference[]> {
    const wanted = wantedServices(subject.params);
    // These wait until the node is reached over the network.
    if (Object.keys(wanted).length === 0 || goesInBand(subject)) return [];
    if (!admin.services)
      throw invalid(`IPMI cannot set the BMC's ${Object.keys(wanted).join(', ')}. That needs Redfish.`);
    return serviceDifferences(await admin.services.read(), wanted);
  },
  prepare: async () => NOTHING_PENDING,
  async send(subject, admin): Promise<void> {
    const differences = await services.differences(subject, admin);
    await admin.services?.set(Object.fromEntries(differences.map(({ name, want }) => [name, want])));
  },
};

const address: Handover = {
  what: 'address',
  async differences(subject, admin): Promise<Difference[]> {
    const wanted = wantedAddress(subject.params);
    if (!wanted) return [];
    const { mac, [familyOf(wanted)]: now } = await admin.network();
    const differences = addressDifferences(now, wanted);
    if (wanted.address && wanted.address !== now.address) await assertUnclaimed(subject, wanted.address, mac);
    // It takes several commands, and the first could cut off the rest.
    if (differences.length > 0 && !admin.services && !goesInBand(subject))
      throw invalid("Over IPMI, a BMC's address can be changed safely only from its machine. Set ipmi/in-band.");
    const isOurWayIn = Object.keys(addressKeys(infoOf(subject), now.address, '')).length > 0;
    if (differences.length > 0 && wanted.ipsrc === 'dhcp' && isOurWayIn)
      throw invalid(`Under DHCP the BMC could leave ${now.address} for anywhere. Give the node its host name first.`);
    return differences;
  },
  async prepare(subject, admin) {
    const wanted = wantedAddress(subject.params) ?? UNADDRESSED;
    const { mac, [familyOf(wanted)]: now } = await admin.network();
    const [from, to] = [now.address, wanted.address];
    return {
      mac,
      outputs: {},
      driver_info: to && to !== from ? addressKeys(infoOf(subject), from, to) : {},
    };
  },
  async send({ params }, admin): Promise<void> {
    const wanted = wantedAddress(params);
    if (wanted) await admin.setAddress(wanted);
  },
};

/** With no `password`, it is to be a random one. */
function wantedAccount({ params, node }: Subject): (Omit<Account, 'password'> & { password?: string }) | undefined {
  if (!params.get('ipmi/configure/user')) return undefined;
  const account = { username: params.get('ipmi/configure/username'), slot: params.get('ipmi/configure/userid') };
  if (params.get('ipmi/configure/generate-random-password')) return account;
  const password = params.find('ipmi/configure/password');
  if (!password)
    throw invalid('ipmi/configure/user needs ipmi/configure/password or ipmi/configure/generate-random-password.');
  // Anyone on the provisioning network can pose as a new machine, and must not learn the fleet's password that way.
  const isStranger = node.provision_state === 'enroll' && password.sources[0] !== 'node';
  return isStranger ? account : { ...account, password: String(password.value) };
}

const account: Handover = {
  what: 'account',
  /** It is judged by the node's own login, since a try with another password could lock the account. */
  async differences(subject, admin): Promise<Difference[]> {
    const wanted = wantedAccount(subject);
    if (!wanted) return [];
    const { params } = subject;
    const [info, dialect] = [infoOf(subject), loginDialect(subject)];
    const age = Date.now() - Date.parse(params.get('ipmi/password-set-at') ?? '');
    const isFresh = age < DAY_MS * (params.get('ipmi/configure/password-max-age') ?? Number.POSITIVE_INFINITY);
    const expected = wanted.password ?? (isFresh ? params.get('ipmi/password') : undefined);
    const isUser = String(info[`${dialect}_username`]) === wanted.username;
    if (isUser && String(info[`${dialect}_password`]) === expected) return [];
    await admin.checkAccount({ ...wanted, password: wanted.password ?? randomPassword() });
    const want = wanted.password ? 'the declared password' : 'a new random password';
    return [{ kind: 'BMC account', name: wanted.username, have: isUser ? 'another password' : null, want }];
  },
  async prepare(subject, admin) {
    const { username = '', password: declared } = wantedAccount(subject) ?? {};
    const password = declared ?? randomPassword();
    const [info, dialect] = [infoOf(subject), loginDialect(subject)];
    const found = inventoryOutputs(await admin.network(), subject.params)['ipmi/address'];
    const isLost = found && ['ipmi', 'redfish'].includes(dialect) && !info[`${dialect}_address`];
    return {
      driver_info: {
        ...(isLost && { [`${dialect}_address`]: found }),
        ...loginKeys(info, dialect, { username, password }),
      },
      outputs: {
        'ipmi/username': username,
        'ipmi/password': password,
        'ipmi/password-set-at': declared ? null : timestamp(Date.now()),
      },
    };
  },
  send: ({ params }, admin, { outputs }) =>
    admin.setAccount({
      username: String(outputs['ipmi/username']),
      password: String(outputs['ipmi/password']),
      slot: params.get('ipmi/configure/userid'),
    }),
};

/** Stored runs count these, so a new one goes last. */
const HANDOVERS = [services, address, account, reservation];

function isDeclared({ params }: Subject): boolean {
  if (params.get('ipmi/enabled') === false && params.get('ipmi/configure/no-bmc-fatal'))
    throw invalid('The machine has no BMC with an address, and ipmi/configure/no-bmc-fatal is set.');
  const settings = [params.get('ipmi/configure/network'), params.get('ipmi/configure/user')];
  return settings.some(Boolean) || Object.keys(wantedServices(params)).length > 0;
}

/** No agent runs while a plan is made, so the last inventory stands in for a BMC that only the agent can reach. */
function lastSeen({ params }: Subject): BmcAdmin {
  const addressing = (family: 'v4' | 'v6'): Addressing => {
    const field = (name: keyof Addressing): string | null => params.get(`ipmi/${name}-${family}`) ?? null;
    return { address: field('address'), netmask: field('netmask'), ipsrc: field('ipsrc'), gateway: field('gateway') };
  };
  const mac = params.get('ipmi/macaddr') ?? null;
  return {
    ...ipmiAdmin(() => Promise.reject(invalid(NO_WAY_IN))),
    network: async () => ({ mac, v4: addressing('v4'), v6: addressing('v6') }),
  };
}

export const bmcConfigure: BuiltIn<Progress> = {
  async compare(subject): Promise<Difference[]> {
    if (!isDeclared(subject)) return [];
    const inBand = goesInBand(subject);
    const admin = inBand ? lastSeen(subject) : overTheNetwork(subject);
    if (!admin) throw invalid(NO_WAY_IN);
    const differences = (await Promise.all(HANDOVERS.map((each) => each.differences(subject, admin)))).flat();
    return differences.map((each) => ({ ...each, reboots: inBand && !hasAgent(subject.node) }));
  },

  async run(turn): Promise<Outcome<Progress>> {
    const { kit, node, permit, params, record, write } = turn;
    if (!isDeclared(turn)) return DONE;
    if (goesInBand(turn) && !hasAgent(node) && !permit.reboot)
      return leave(turn, 'reaching the BMC in band needs a reboot');
    return withBmc(turn, async (admin) => {
      if (!admin) throw invalid(NO_WAY_IN);
      const outcome = await handOver(HANDOVERS, turn, admin);
      if (outcome) return outcome;
      setOutputs(turn, inventoryOutputs(await admin.network(), params));
      // The present login has just worked.
      if (record.pending) write((tx) => updateRecord(tx, kit, node.uuid, (now) => ({ ...now, pending: null })));
      return DONE;
    });
  },
};
