import type { BootMode } from '../../model/node.ts';
import type { Concealed } from '../../model/secrets.ts';
import type { Outcome } from '../../model/step.ts';
import { DONE } from '../../model/step.ts';
import type { DriverStep, MediaType } from '../interfaces.ts';
import { supported } from '../interfaces.ts';

export const setBootMode: DriverStep<{ mode: BootMode }> = {
  name: 'management.boot_mode',
  onCrash: 'repeat',
  async run({ node, signal, args }, kit): Promise<Outcome<never>> {
    await supported(node, 'set_boot_mode', kit.interfacesOf(node).management.bootMode).set(
      { kit, node, signal },
      args.mode,
    );
    return { kind: 'done', change: { boot_mode: args.mode } };
  },
};

export const setSecureBoot: DriverStep<{ on: boolean }> = {
  name: 'management.secure_boot',
  onCrash: 'repeat',
  async run({ node, signal, args }, kit): Promise<Outcome<never>> {
    await supported(node, 'set_secure_boot', kit.interfacesOf(node).management.secureBoot).set(
      { kit, node, signal },
      args.on,
    );
    return { kind: 'done', change: { secure_boot: args.on } };
  },
};

export const attachMedia: DriverStep<{ type: MediaType; image: Concealed<{ url: string }> }> = {
  name: 'management.attach_media',
  onCrash: 'repeat',
  async run({ node, signal, args }, kit): Promise<Outcome<never>> {
    const media = supported(node, 'virtual media', kit.interfacesOf(node).management.media);
    await media.attach({ kit, node, signal }, args.type, kit.vault.unveil(args.image).url);
    return DONE;
  },
};

export const detachMedia: DriverStep<{ types: MediaType[] }> = {
  name: 'management.detach_media',
  onCrash: 'repeat',
  async run({ node, signal, args }, kit): Promise<Outcome<never>> {
    await supported(node, 'virtual media', kit.interfacesOf(node).management.media).detach(
      { kit, node, signal },
      args.types,
    );
    return DONE;
  },
};
