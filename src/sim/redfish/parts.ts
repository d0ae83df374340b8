/** What a machine is made of, and its sensors. None of it changes. */
import type { JsonObject } from '../../model/json.ts';
import type { Context } from './context.ts';
import { HEALTHY, link } from './tree.ts';

const ABSENT = { Status: { State: 'Absent' } };
const PROCESSOR = {
  ProcessorType: 'CPU',
  ProcessorArchitecture: 'x86',
  InstructionSet: 'x86-64',
  Model: 'Simulated CPU',
  MaxSpeedMHz: 3000,
  TotalCores: 16,
  TotalThreads: 32,
  Status: HEALTHY,
};
const MODULE = { CapacityMiB: 32_768, MemoryDeviceType: 'DDR4', Status: HEALTHY };

/** Two processors of 32 threads and 128 GiB, with one socket and one memory slot left empty. */
export function addParts({ tree }: Context, systemPath: string, macs: readonly string[]): JsonObject {
  function list(name: string, type: string, members: readonly JsonObject[]): JsonObject {
    for (const [index, member] of members.entries()) tree.fixed(`${systemPath}/${name}/${index + 1}`, type, member);
    return { [name]: tree.collection(`${systemPath}/${name}`, type.replace(/\..*/, '')) };
  }
  const nics = macs.map((mac) => ({
    MACAddress: mac.toUpperCase(),
    PermanentMACAddress: mac.toUpperCase(),
    InterfaceEnabled: true,
    LinkStatus: 'LinkUp',
    SpeedMbps: 25_000,
    Status: HEALTHY,
  }));
  return {
    ProcessorSummary: { Count: 2, LogicalProcessorCount: 64, Model: PROCESSOR.Model },
    MemorySummary: { TotalSystemMemoryGiB: 128 },
    ...list('Processors', 'Processor.v1_12_0', [PROCESSOR, PROCESSOR, { ProcessorType: 'CPU', ...ABSENT }]),
    ...list('Memory', 'Memory.v1_11_0', [MODULE, MODULE, MODULE, MODULE, ABSENT]),
    ...list('EthernetInterfaces', 'EthernetInterface.v1_6_0', nics),
  };
}

const SENSORS = [
  { Name: 'Inlet Temp', ReadingType: 'Temperature', Reading: 22, ReadingUnits: 'Cel' },
  { Name: 'CPU1 Temp', ReadingType: 'Temperature', Reading: 48, ReadingUnits: 'Cel' },
  { Name: 'Fan 1', ReadingType: 'Rotational', Reading: 6000, ReadingUnits: 'RPM' },
  { Name: 'PS1 Voltage', ReadingType: 'Voltage', Reading: 230, ReadingUnits: 'V' },
  { Name: 'System Power', ReadingType: 'Power', Reading: 310, ReadingUnits: 'W' },
];

/** Returns the chassis's links to them. */
export function addSensors({ tree, personality }: Context, chassisPath: string): JsonObject {
  if (personality.recentSchemas) {
    for (const [index, sensor] of SENSORS.entries())
      tree.fixed(`${chassisPath}/Sensors/${index}`, 'Sensor.v1_2_0', { ...sensor, Status: HEALTHY });
    return { Sensors: tree.collection(`${chassisPath}/Sensors`, 'Sensor') };
  }
  const readings = (pointer: string, type: string, property: string): JsonObject[] =>
    SENSORS.filter(({ ReadingType }) => ReadingType === type).map(({ Name, Reading, ReadingUnits }, index) => ({
      ...link(`${chassisPath}/${pointer}/${index}`),
      MemberId: String(index),
      Name,
      [property]: Reading,
      ...(property === 'Reading' && { ReadingUnits }),
      Status: HEALTHY,
    }));
  return {
    Thermal: tree.fixed(`${chassisPath}/Thermal`, 'Thermal.v1_7_0', {
      Temperatures: readings('Thermal#/Temperatures', 'Temperature', 'ReadingCelsius'),
      Fans: readings('Thermal#/Fans', 'Rotational', 'Reading'),
    }),
    Power: tree.fixed(`${chassisPath}/Power`, 'Power.v1_7_0', {
      Voltages: readings('Power#/Voltages', 'Voltage', 'ReadingVolts'),
      PowerControl: readings('Power#/PowerControl', 'Power', 'PowerConsumedWatts'),
    }),
  };
}
