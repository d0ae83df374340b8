/** The answer to `networking show`. */

export interface Mismatch {
  /** Such as `missing VNIC`, `missing tag`, `missing route` or `reboot pending`. */
  readonly kind: string;
  readonly message: string;
}

export interface ServerReport {
  readonly uuid: string;
  readonly name: string;
  readonly zone: string | null;
  readonly roles: readonly string[];
  readonly tags: readonly string[];
  readonly vnics: readonly { readonly network: string; readonly addresses: readonly string[] }[];
  readonly mismatches: readonly Mismatch[];
}

export const EXPORT_FORMATS = ['network_data', 'netplan', 'networkd'] as const;
export type ExportFormat = (typeof EXPORT_FORMATS)[number];
