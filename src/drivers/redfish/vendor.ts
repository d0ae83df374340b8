import * as z from 'zod';
import type { JsonObject } from '../../model/json.ts';
import { printable } from '../../model/json.ts';
import { httpUrl } from '../../model/parse.ts';
import { invalid, notFound } from '../../model/problem.ts';
import { maskSecrets } from '../../model/secrets.ts';
import { Doc, lastSegment } from '../../protocols/redfish/doc.ts';
import { refusedWith } from '../../protocols/redfish/errors.ts';
import type { Machine } from '../../protocols/redfish/machine.ts';
import { detachMedia } from '../../protocols/redfish/media.ts';
import type { VendorInterface, VendorMethod } from '../interfaces.ts';
import { MEDIA_TYPES } from '../interfaces.ts';
import { machineOf, redfishImplementation } from './bmc.ts';

const method = <Args extends JsonObject>(
  given: Omit<VendorMethod<Args>, 'async' | 'exclusive'> & { async?: true },
): VendorMethod => ({
  async: false,
  exclusive: true,
  ...given,
});

async function subscriptionsOf(machine: Machine): Promise<{ service: Doc; path: string }> {
  const service = await machine.service('EventService');
  const path = service?.link('Subscriptions');
  if (!service || !path) throw machine.lacks('event subscriptions');
  return { service, path };
}

/** The id is looked for among the BMC's own links, so it never becomes part of a path. */
async function subscriptionNamed(machine: Machine, id: string): Promise<string> {
  const links = await machine.memberLinks((await subscriptionsOf(machine)).path);
  const link = links.find((each) => lastSegment(each) === id);
  if (!link) throw notFound(`${machine.name} has no subscription ${printable(id, 80)}.`);
  return link;
}

/** Without the headers, which hold the receiver's credentials. */
const shown = (doc: Doc): JsonObject =>
  maskSecrets(
    Object.fromEntries(
      ['Id', 'Context', 'Protocol', 'Destination', 'EventTypes'].map((key) => [key, doc.at(key) ?? null]),
    ),
  );

const byId = z.strictObject({ id: z.union([z.string().min(1), z.int().transform(String)]) });
const DEVICES = { cd: 'cdrom', dvd: 'cdrom', usb: 'disk', floppy: 'floppy' } as const;

export const redfishVendor: VendorInterface = {
  ...redfishImplementation,
  methods: {
    eject_vmedia: method({
      description: 'Ejects the virtual media of one boot_device (cd, dvd, usb or floppy), or all of them.',
      httpMethods: ['POST'],
      async: true,
      args: z.strictObject({ boot_device: z.enum(['cd', 'dvd', 'usb', 'floppy']).optional() }),
      async run(call, { boot_device }) {
        await detachMedia(machineOf(call), boot_device ? [DEVICES[boot_device]] : MEDIA_TYPES);
        return null;
      },
    }),

    create_subscription: method({
      description: 'Has the BMC send events to Destination. Takes EventTypes, Context, Protocol and HttpHeaders too.',
      httpMethods: ['POST'],
      args: z.strictObject({
        Destination: httpUrl,
        Protocol: z.string().default('Redfish'),
        Context: z.string().default(''),
        EventTypes: z.array(z.string()).optional(),
        HttpHeaders: z.array(z.record(z.string(), z.string())).optional(),
      }),
      async run(call, args) {
        const machine = machineOf(call);
        const { service, path } = await subscriptionsOf(machine);
        const allowed = service.words('EventTypesForSubscription');
        if (allowed.length > 0 && args.EventTypes?.some((type) => !allowed.includes(type)))
          throw invalid(`EventTypes may hold only: ${printable(allowed.join(', '))}.`);
        const answer = await machine.post(path, { EventTypes: ['Alert'], ...args }).catch((error: unknown) => {
          // Older firmware needs the field, and newer firmware has dropped it.
          if (args.EventTypes || !refusedWith(error, 400) || !error.mentions(/EventTypes/)) throw error;
          return machine.post(path, args);
        });
        return shown((await machine.find(answer.headers.location)) ?? new Doc(answer.body));
      },
    }),

    get_all_subscriptions: method({
      description: "Lists the BMC's event subscriptions.",
      httpMethods: ['GET'],
      args: z.strictObject({}),
      async run(call) {
        const machine = machineOf(call);
        const { path } = await subscriptionsOf(machine);
        const Members = (await machine.memberLinks(path)).map((link) => ({ '@odata.id': link }));
        return { '@odata.id': path, Members, 'Members@odata.count': Members.length };
      },
    }),

    get_subscription: method({
      description: 'Shows the event subscription with that id.',
      httpMethods: ['GET', 'POST'],
      args: byId,
      async run(call, { id }) {
        const machine = machineOf(call);
        return shown(await machine.get(await subscriptionNamed(machine, id)));
      },
    }),

    delete_subscription: method({
      description: 'Deletes the event subscription with that id.',
      httpMethods: ['DELETE'],
      args: byId,
      async run(call, { id }) {
        const machine = machineOf(call);
        await machine.send({ method: 'DELETE', path: await subscriptionNamed(machine, id) });
        return null;
      },
    }),
  },
};
