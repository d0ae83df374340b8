/** The answer to "why is it stuck?". These shapes are the API's. */
import * as z from 'zod';

/** How far a machine has come in one boot, in order. A note of its traffic has one as `detail.stage`. */
export const BOOT_STAGES = ['address', 'offer', 'loader', 'script', 'kernel', 'lookup', 'heartbeat'] as const;
export type BootStage = (typeof BOOT_STAGES)[number];

/** What a look at the BMC and the switches can find out about a machine that has not asked to boot. */
export const SUSPICIONS = ['wrong-mac', 'wrong-vlan', 'powered-off', 'boot-override-ignored'] as const;
export type Suspicion = (typeof SUSPICIONS)[number];

/** Known where a failure arises, and carried from there to the journal as `detail.symptom`. */
export const SYMPTOMS = ['bmc-login', 'bmc-silent', 'bad-checksum', 'no-disk', 'installer-error', 'timed-out'] as const;
export type Symptom = (typeof SYMPTOMS)[number];

export const CAUSES = [
  ...SYMPTOMS,
  ...SUSPICIONS,
  ...([
    'no-dhcp',
    'no-address',
    'no-boot-file',
    'loader-not-fetched',
    'script-not-fetched',
    'kernel-not-fetched',
  ] as const),
  ...(['file-missing', 'cd-not-read', 'no-agent', 'no-installer', 'agent-silent', 'os-silent'] as const),
  ...(['nothing-to-allocate', 'held', 'maintenance', 'paused', 'step-failed'] as const),
] as const;
export type Cause = (typeof CAUSES)[number];

export const explanationShape = z.object({
  /** `stuck`: nothing has failed yet, and nothing will happen unless someone acts. */
  verdict: z.enum(['fine', 'working', 'stuck', 'failed']),
  cause: z.enum(CAUSES).nullable(),
  summary: z.string(),
  evidence: z.array(z.object({ at: z.string(), text: z.string() })),
  next: z.string().nullable(),
  can_retry: z.boolean(),
});
export type Explanation = z.output<typeof explanationShape>;
