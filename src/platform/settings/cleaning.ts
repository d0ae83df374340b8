import { flag, integer } from '../../model/parse.ts';
import { optional, setting } from './declare.ts';

const priorityOf = (step: string, usual: number): ReturnType<typeof optional<number>> =>
  optional(integer(0), `Of \`${step}\` in automated cleaning. 0 turns it off. Without it, the agent's own: ${usual}.`);

export const CLEANING_SETTINGS = {
  deploy: {
    erase_devices_priority: priorityOf('erase_devices', 10),
    erase_devices_metadata_priority: priorityOf('erase_devices_metadata', 99),
    delete_configuration_priority: priorityOf('raid.delete_configuration', 0),
    create_configuration_priority: priorityOf('raid.create_configuration', 0),
    enable_nvme_secure_erase: setting(flag, 'true', 'Erase NVMe disks by sanitize or format, where they can.'),
    enable_ata_secure_erase: setting(flag, 'true', 'Erase SATA disks by ATA secure erase, where they can.'),
    enable_discard_erase: setting(
      flag,
      'true',
      'Erase SSDs and virtual disks that have no secure erase by discarding their blocks, rather than overwriting them.',
    ),
    continue_if_disk_secure_erase_fails: setting(
      flag,
      'false',
      'Go on to the next method when a secure erase fails, rather than fail the cleaning.',
    ),
    shred_random_overwrite_iterations: setting(
      integer(0, 100),
      '1',
      'Passes of random data when a disk is overwritten. More than 1 also turns discarding off.',
    ),
    shred_final_overwrite_with_zeros: setting(flag, 'true', 'End an overwrite with a pass of zeros.'),
    disk_erasure_concurrency: optional(integer(1), 'How many disks of a machine are erased at once. Without it, all.'),
    erase_skip_read_only: setting(flag, 'false', 'Leave a read-only disk as it is, rather than fail the cleaning.'),
  },
} as const;
