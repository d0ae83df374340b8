import { formatSize } from './size.ts';

/** A whole disk or a running software RAID array, under the names that Ironic's inventory and root device hints use. */
export type Disk = {
  /** Its path. This can change from one boot to the next. */
  readonly name: string;
  /** In bytes. */
  readonly size: number;
  readonly rotational: boolean;
  readonly model: string | null;
  readonly vendor: string | null;
  readonly serial: string | null;
  readonly wwn: string | null;
  readonly wwn_with_extension: string | null;
  readonly wwn_vendor_extension: string | null;
  readonly hctl: string | null;
  readonly by_path: string | null;
  /** The transport: `sata`, `sas`, `nvme`, `virtio`, `usb`, `fc`, `iscsi`, `nvme-of`, ... */
  readonly tran: string | null;
  /** What else udev and the kernel call it, and so what people may have copied into a hint. */
  readonly other_serials?: string[];
  readonly other_wwns?: string[];
  /** Only an array has them: the whole disks under it. Its `serial` is its UUID, as mdadm writes it. */
  readonly members?: Disk[];
  /** The running array that holds this disk, or a partition of it. */
  readonly array?: string;
};

/** Every disk that a write to this one lands on. Protection that matches any of them must spare it. */
export const withMembers = (disk: Disk): Disk[] => [disk, ...(disk.members ?? [])];

export const UNKNOWN_DISK: Omit<Disk, 'name' | 'size'> = {
  rotational: false,
  model: null,
  vendor: null,
  serial: null,
  wwn: null,
  wwn_with_extension: null,
  wwn_vendor_extension: null,
  hctl: null,
  by_path: null,
  tran: null,
};

export function describeDisk(disk: Pick<Disk, 'name' | 'size' | 'model' | 'serial' | 'wwn'>): string {
  const identity = disk.serial ? `serial ${disk.serial}` : disk.wwn && `WWN ${disk.wwn}`;
  return `${disk.name} (${[formatSize(disk.size), disk.model, identity].filter(Boolean).join(', ')})`;
}

/** With all that a hint could name it by. */
export function identifyDisk(disk: Disk): string {
  const names = (['serial', 'wwn', 'wwn_with_extension', 'by_path'] as const).flatMap((key) =>
    disk[key] ? [`${key} ${disk[key]}`] : [],
  );
  return `${disk.name} (${names.join(', ') || 'no identity'})`;
}

/** Whether two sightings are of one disk, as far as the disk lets us tell. */
export const sameIdentity = (a: Disk, b: Disk): boolean =>
  a.serial === b.serial && a.wwn === b.wwn && a.wwn_with_extension === b.wwn_with_extension && a.size === b.size;

const SAN_TRANSPORTS = ['fc', 'iscsi', 'nvme-of', 'srp'];

/** Media that a BMC presents over USB: iDRAC's and iLO's, AMI's, ATEN's (Supermicro), and OpenBMC's. */
const BMC_MEDIA = /virtual|idrac|\bilo\b|\bami\b|\baten\b|\bipmi\b|\bbmc\b|openbmc|avocent|file-(stor|cd) gadget/i;

/** Why a disk is not to be written unless someone names it, or `undefined` if it may be. */
export function foreignReason(disk: Disk): string | undefined {
  if (disk.members) return disk.members.map(attachmentReason).find(Boolean);
  return attachmentReason(disk) ?? (disk.array && `it is a member of ${disk.array}`);
}

function attachmentReason(disk: Disk): string | undefined {
  if (disk.tran !== null && SAN_TRANSPORTS.includes(disk.tran)) return `it is on a SAN (${disk.tran})`;
  if (disk.tran === 'usb' && BMC_MEDIA.test(`${disk.vendor} ${disk.model}`)) return "it is the BMC's virtual media";
  return undefined;
}
