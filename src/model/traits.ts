import * as z from 'zod';

export const MAX_TRAITS = 50;

/**
 * `CUSTOM_...`, or a name in one of the namespaces of OpenStack's standard traits.
 * Their list grows with each release, so a name is checked for its namespace and not against that list.
 */
export const trait: z.ZodString = z
  .string()
  .max(255)
  .regex(
    /^(CUSTOM|COMPUTE|HW|MISC|OWNER|STORAGE)_[A-Z0-9_]+$/,
    'must be a standard trait, or CUSTOM_ followed by capitals, digits and "_"',
  );
