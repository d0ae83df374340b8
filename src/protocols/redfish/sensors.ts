import type { Health } from '../../model/node.ts';
import type { Doc } from './doc.ts';
import { healthFrom } from './doc.ts';
import type { Machine } from './machine.ts';

interface Reading {
  readonly name: string;
  readonly kind: 'temperature' | 'fan' | 'voltage' | 'current' | 'power' | 'other';
  readonly value: number | null;
  readonly unit: string | null;
  readonly health: Health | null;
}

type Measure = readonly [kind: Reading['kind'], unit: string | null];

const BY_UNIT: Readonly<Record<string, Measure>> = {
  Cel: ['temperature', 'celsius'],
  RPM: ['fan', 'rpm'],
  '{rev}/min': ['fan', 'rpm'],
  V: ['voltage', 'volts'],
  A: ['current', 'amperes'],
  W: ['power', 'watts'],
};

function reading(sensor: Doc, [kind, unit]: Measure, ...fields: string[]): Reading {
  const value = fields.map((field) => sensor.number(field)).find((each) => each !== undefined) ?? null;
  return { name: sensor.text('Name') ?? sensor.text('FanName') ?? kind, kind, value, unit, health: sensor.health };
}

function fromSensor(sensor: Doc): Reading {
  const unit = sensor.text('ReadingUnits') ?? null;
  const isFan = sensor.text('PhysicalContext') === 'Fan';
  const other: Measure = unit === '%' ? [isFan ? 'fan' : 'other', 'percent'] : ['other', unit];
  return reading(sensor, Object.entries(BY_UNIT).find(([key]) => key === unit)?.[1] ?? other, 'Reading');
}

function fromSummaries(thermal: Doc | undefined, power: Doc | undefined): Reading[] {
  const present = (doc: Doc | undefined, list: string): Doc[] => doc?.parts(list).filter((each) => !each.absent) ?? [];
  const fanUnit = (fan: Doc): string =>
    /percent/i.test(fan.text('ReadingUnits') ?? fan.text('Units') ?? '') ? 'percent' : 'rpm';
  return [
    ...present(thermal, 'Temperatures').map((each) => reading(each, ['temperature', 'celsius'], 'ReadingCelsius')),
    ...present(thermal, 'Fans').map((each) => reading(each, ['fan', fanUnit(each)], 'Reading', 'CurrentReading')),
    ...present(power, 'Voltages').map((each) => reading(each, ['voltage', 'volts'], 'ReadingVolts')),
    ...present(power, 'PowerControl').map((each) => reading(each, ['power', 'watts'], 'PowerConsumedWatts')),
    ...present(power, 'PowerSupplies').map((each) =>
      reading(each, ['power', 'watts'], 'PowerOutputWatts', 'LastPowerOutputWatts'),
    ),
  ];
}

/** iLO gives all its power supplies one name, and a metric needs one each. */
function distinct(readings: readonly Reading[]): Reading[] {
  const counts = new Map<string, number>();
  return readings.map((each) => {
    const count = (counts.get(each.name) ?? 0) + 1;
    counts.set(each.name, count);
    return count === 1 ? each : { ...each, name: `${each.name} #${count}` };
  });
}

/** The older summaries take two requests, where the `Sensors` collection takes hundreds. So they come first. */
export async function readSensors(machine: Machine): Promise<Reading[]> {
  const chassis = await machine.chassis(await machine.system());
  if (!chassis) return [];
  const [thermal, power] = await Promise.all(['Thermal', 'Power'].map((name) => machine.find(chassis.link(name))));
  const summed = fromSummaries(thermal, power);
  return distinct(summed.length > 0 ? summed : (await machine.members(chassis.link('Sensors'))).map(fromSensor));
}

export const healthOf = (system: Doc): Health | null =>
  healthFrom(system.text('Status', 'HealthRollup')) ?? system.health;
