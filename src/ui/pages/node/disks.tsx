import type { ApiNode } from '../../../client/api.ts';
import { nativePath } from '../../../client/api.ts';
import type { Json } from '../../../model/json.ts';
import { sum } from '../../../model/lists.ts';
import { objectsIn } from '../../../model/loose-json.ts';
import { formatSize, GiB, MiB } from '../../../model/size.ts';
import type { Holder, StoragePlan } from '../../../model/storage/plan.ts';
import { useLoad } from '../../data/load.ts';
import { api } from '../../data/session.ts';
import type { View } from '../../parts/basics.tsx';
import { Card, Empty, Shown, Table, Trouble, textOf } from '../../parts/basics.tsx';
import { NotInspected, useInventory } from './inventory.tsx';

type Piece = readonly [name: string, size: number];

function Strip({
  title,
  size,
  pieces,
}: {
  readonly title: string;
  readonly size?: number;
  readonly pieces: readonly Piece[];
}): View {
  const free = (size ?? 0) - sum(pieces.map(([, each]) => each));
  return (
    <figure>
      <figcaption>
        {title}
        {size && `, ${formatSize(size)}`}
      </figcaption>
      <div class="strip">
        {[...pieces, ...(free > 8 * MiB ? [['free', free] as const] : [])].map(([name, bytes]) => (
          <div class={name === 'free' ? 'idle' : 'available'} style={{ flexGrow: bytes / MiB }}>
            <strong>{name}</strong> {formatSize(bytes)}
          </div>
        ))}
      </div>
    </figure>
  );
}

const useOf = ({ content }: Holder): string =>
  content.kind === 'format'
    ? [content.mount, content.type].filter(Boolean).join(' ')
    : 'id' in content
      ? content.id
      : content.kind;

function KickstartLayout({ node }: { readonly node: ApiNode }): View {
  const planning = useLoad(
    () =>
      api.request<{ plan: StoragePlan | null; errors: string[] }>(
        'POST',
        `${nativePath(node.uuid)}/kickstart/plan`,
        {},
      ),
    JSON.stringify([node.instance_info, node.inspection_finished_at]),
  );
  return (
    <Shown of={planning}>
      {({ plan, errors }) =>
        plan ? (
          <>
            {plan.disks.map(({ disk, table, partitions }) => (
              <Strip
                title={`${disk.name} (${disk.serial ?? 'no serial'}), ${table}`}
                size={disk.size}
                pieces={partitions.map((each) => [useOf(each), each.size])}
              />
            ))}
            {plan.arrays.map((array) => (
              <Strip title={`Array ${array.name}, RAID ${array.level}`} pieces={[[useOf(array), array.size]]} />
            ))}
            {plan.groups.map(({ name, size, volumes }) => (
              <Strip
                title={`Volume group ${name}`}
                size={size}
                pieces={volumes.map((each) => [useOf(each), each.size])}
              />
            ))}
            {plan.kept.map(({ disk, reason }) => (
              <p class="quiet">
                {disk.name} is left alone: {reason}
              </p>
            ))}
          </>
        ) : errors.length > 0 ? (
          <Trouble>{errors.join(' ')}</Trouble>
        ) : (
          <NotInspected />
        )
      }
    </Shown>
  );
}

function Layout({ node }: { readonly node: ApiNode }): View {
  const {
    image_type,
    image_source,
    root_gb,
    swap_mb,
    ephemeral_gb,
    root_device = node.properties.root_device,
  } = node.instance_info;
  if (image_type === 'archive') return <KickstartLayout node={node} />;
  if (!image_source) return <Empty title="No layout">The node has no image.</Empty>;
  const disk = root_device ? `The disk that matches ${textOf(root_device)}` : 'The smallest disk of 4 GiB or more';
  if (node.deploy_interface === 'anaconda') return <p>Anaconda lays out the disks as its kickstart says.</p>;
  if (!root_gb || image_type === 'whole-disk')
    return <p>{disk} gets the image whole, with the image's own partitions.</p>;
  const piece = (name: string, amount: Json | undefined, unit: number): Piece[] =>
    Number(amount) > 0 ? [[name, Number(amount) * unit]] : [];
  return (
    <Strip
      title={disk}
      pieces={[
        ...piece('ephemeral', ephemeral_gb, GiB),
        ...piece('swap', swap_mb, MiB),
        ...piece('root', root_gb, GiB),
      ]}
    />
  );
}

export function Disks({ node }: { readonly node: ApiNode }): View {
  const volumes = objectsIn(node.raid_config.logical_disks).map(({ volume_name, raid_level, size_gb, controller }) =>
    [volume_name, raid_level, size_gb, controller].map(textOf),
  );
  return (
    <>
      <Card title="Layout">
        <Layout node={node} />
      </Card>
      <Card title="Disks">
        <Shown of={useInventory(node)}>
          {(inventory) =>
            inventory ? (
              <Table
                head={['Disk', 'Size', 'Kind', 'Model', 'Serial']}
                rows={objectsIn(inventory.disks).map(({ name, size, rotational, model, serial }) => [
                  textOf(name).replace(/.*\//, ''),
                  typeof size === 'number' ? formatSize(size) : '–',
                  typeof rotational === 'boolean' ? (rotational ? 'HDD' : 'SSD') : '–',
                  textOf(model),
                  <code>{textOf(serial)}</code>,
                ])}
              />
            ) : (
              <NotInspected />
            )
          }
        </Shown>
      </Card>
      {volumes.length > 0 && (
        <Card title="RAID">
          <Table head={['Volume', 'Level', 'GiB', 'Controller']} rows={volumes} />
        </Card>
      )}
    </>
  );
}
