import type { ApiNode } from '../../../client/api.ts';
import type { Json, JsonObject } from '../../../model/json.ts';
import { objectsIn } from '../../../model/loose-json.ts';
import { formatSize, MiB } from '../../../model/size.ts';
import type { Loaded } from '../../data/load.ts';
import { orNone, useLoad } from '../../data/load.ts';
import { api } from '../../data/session.ts';
import type { View } from '../../parts/basics.tsx';
import { Card, Empty, Facts, Shown, Table, textOf } from '../../parts/basics.tsx';

const wordsOf = (...values: (Json | undefined)[]): string => values.filter(Boolean).map(textOf).join(' ');

export const useInventory = ({ uuid, inspection_finished_at }: ApiNode): Loaded<JsonObject | null> =>
  useLoad(
    async () =>
      (await orNone(api.request<{ inventory: JsonObject }>('GET', `/v1/nodes/${uuid}/inventory`)))?.inventory ?? null,
    inspection_finished_at,
  );

export const NotInspected = (): View => (
  <Empty title="Not inspected yet">Inspect the node while it is manageable, and its hardware is listed here.</Empty>
);

function Hardware({ inventory }: { readonly inventory: JsonObject }): View {
  const [system, cpu, memory, boot] = ['system_vendor', 'cpu', 'memory', 'boot'].map(
    (key) => objectsIn([inventory[key] ?? null])[0],
  );
  const facts = {
    System: wordsOf(system?.manufacturer, system?.product_name),
    Serial: wordsOf(system?.serial_number),
    CPU: wordsOf(
      cpu?.count && `${textOf(cpu.count)} ×`,
      cpu?.model_name,
      cpu?.architecture && `(${textOf(cpu.architecture)})`,
    ),
    Memory: typeof memory?.physical_mb === 'number' && formatSize(memory.physical_mb * MiB),
    'Boot mode': wordsOf(boot?.current_boot_mode),
  };
  const nics = objectsIn(inventory.interfaces).map(({ name, mac_address, speed_mbps, has_carrier }) => [
    textOf(name),
    <code>{textOf(mac_address)}</code>,
    typeof speed_mbps === 'number' ? `${speed_mbps / 1000} Gbit/s` : '–',
    typeof has_carrier === 'boolean' ? (has_carrier ? 'up' : 'down') : '–',
  ]);
  return (
    <>
      <Facts of={facts} />
      {nics.length > 0 && <Table head={['NIC', 'MAC', 'Speed', 'Link']} rows={nics} />}
    </>
  );
}

export function Inventory({ node }: { readonly node: ApiNode }): View {
  const inventory = useInventory(node);
  const { value: settings = [] } = useLoad(
    async () => (await api.request<{ bios: JsonObject[] }>('GET', `/v1/nodes/${node.uuid}/bios`)).bios,
    node.provision_updated_at,
  );
  return (
    <>
      <Card title="Hardware">
        <Shown of={inventory}>{(found) => (found ? <Hardware inventory={found} /> : <NotInspected />)}</Shown>
      </Card>
      {settings.length > 0 && (
        <Card title="BIOS settings">
          <Table head={['Setting', 'Value']} rows={settings.map(({ name, value }) => [textOf(name), textOf(value)])} />
        </Card>
      )}
    </>
  );
}
