import { own } from '../../model/json.ts';
import type { Doc } from './doc.ts';
import { sameWord } from './doc.ts';
import { isDeclined } from './errors.ts';
import type { Machine } from './machine.ts';

const LED_WORDS: Readonly<Record<string, string>> = { blinking: 'Blinking', off: 'Off', on: 'Lit' };

/** A light that helps someone find the machine. */
export interface Light {
  readonly name: string;
  readonly state: string;
  readonly states: readonly string[];
  readonly resource: Doc;
}

function lightOf(resource: Doc | undefined, component: string): Light[] {
  if (!resource) return [];
  const name = `led@${component}`;
  const word = resource.text('IndicatorLED');
  const active = resource.flag('LocationIndicatorActive');
  if (word === undefined)
    return active === undefined ? [] : [{ name, resource, state: active ? 'on' : 'off', states: ['off', 'on'] }];
  const all = Object.keys(LED_WORDS);
  const allowed = resource.words('IndicatorLED@Redfish.AllowableValues');
  const states = all.filter(
    (state) => allowed.length === 0 || allowed.some((each) => sameWord(each, LED_WORDS[state])),
  );
  return [{ name, resource, states, state: all.find((state) => sameWord(word, LED_WORDS[state])) ?? 'unknown' }];
}

export async function readLights(machine: Machine): Promise<Light[]> {
  const system = await machine.system();
  return [...lightOf(system, 'system'), ...lightOf(await machine.chassis(system), 'chassis')];
}

export async function setLight(machine: Machine, { resource }: Light, state: string): Promise<void> {
  const newer = (): Promise<unknown> => machine.change(resource, { LocationIndicatorActive: state !== 'off' });
  if (resource.text('IndicatorLED') === undefined) await newer();
  else {
    // Firmware that has both may have made the older one read-only.
    await machine.change(resource, { IndicatorLED: own(LED_WORDS, state) ?? state }).catch((error: unknown) => {
      if (!isDeclined(error) || resource.flag('LocationIndicatorActive') === undefined) throw error;
      return newer();
    });
  }
}
