import { invalid } from '../../model/problem.ts';
import type { Settings } from '../../platform/settings.ts';
import type { Section } from './login.ts';
import { isSetUp } from './login.ts';
import { Session } from './session.ts';

/** A process's sessions with the services that its work uses. */
export class Cloud {
  readonly #settings: Settings;
  readonly #sessions = new Map<Section, Session>();

  constructor({ settings }: { readonly settings: Settings }) {
    this.#settings = settings;
  }

  session(section: Section): Session {
    if (!isSetUp(this.#settings[section])) throw invalid(`[${section}] needs auth_url and a login in the settings.`);
    const session = this.#sessions.get(section) ?? new Session(section, this.#settings[section]);
    this.#sessions.set(section, session);
    return session;
  }

  close(): Promise<unknown> {
    return Promise.all([...this.#sessions.values()].map((session) => session.close()));
  }
}

/** An incomplete login or an unreadable CA is better found at the start than in the first deploy. It asks no service. */
export async function assertCloudSettings(settings: Settings): Promise<void> {
  for (const section of ['glance', 'swift', 'neutron', 'nova'] as const)
    if (isSetUp(settings[section])) await new Session(section, settings[section]).tls();
}
