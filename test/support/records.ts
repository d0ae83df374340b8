import { enabledTypes, resolveInterfaces } from '../../src/drivers/hardware-types.ts';
import { UNKNOWN_DISK } from '../../src/model/disk.ts';
import { NODE_DEFAULTS } from '../../src/model/node.ts';
import { GiB } from '../../src/model/size.ts';
import { timestamp } from '../../src/model/time.ts';
import { newUuid } from '../../src/model/uuid.ts';
import { resolveSettings } from '../../src/platform/settings-sources.ts';

export const aNode = (fields = {}) => ({
  ...NODE_DEFAULTS,
  ...resolveInterfaces(enabledTypes(resolveSettings([]).settings), 'fake-hardware', {}),
  uuid: newUuid(),
  driver: 'fake-hardware',
  created_at: timestamp(Date.now()),
  ...fields,
});

export const aDisk = (name, gib, fields = {}) => ({
  ...UNKNOWN_DISK,
  name: `/dev/${name}`,
  size: gib * GiB,
  ...fields,
});
