import * as z from 'zod';
import { EPHEMERAL_FORMATS } from '../../model/ephemeral.ts';
import { setting } from './declare.ts';

export const LAYOUT_SETTINGS = {
  pxe: {
    default_ephemeral_format: setting(
      z.enum(EPHEMERAL_FORMATS),
      'ext4',
      'The file system of an ephemeral partition, where `instance_info` has no `ephemeral_format`.',
    ),
  },
} as const;
