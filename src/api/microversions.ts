import type { IncomingHttpHeaders } from 'node:http';
import { printable } from '../model/json.ts';
import { Unrouted } from './errors.ts';

export const MIN_VERSION = 1;
export const MAX_VERSION = 115;

export const RANGE_HEADERS = {
  'x-openstack-ironic-api-minimum-version': `1.${MIN_VERSION}`,
  'x-openstack-ironic-api-maximum-version': `1.${MAX_VERSION}`,
} as const;

export const LEGACY_HEADER = 'x-openstack-ironic-api-version';
/** Shared by all OpenStack services: `compute 2.1, baremetal 1.82`. */
export const STANDARD_HEADER = 'openstack-api-version';

/** The version that a request names, as it wrote it. The standard header wins. */
export function versionText(headers: IncomingHttpHeaders): string | undefined {
  const standard = headers[STANDARD_HEADER]?.toString();
  const ours = standard && /(?:^|,)\s*baremetal\s([^,]*)/i.exec(standard)?.[1];
  return (ours || headers[LEGACY_HEADER]?.toString())?.trim();
}

/** The minor number that a request asks for, which may be out of range. */
export function requestedVersion(header: string | undefined): number {
  if (header === undefined) return MIN_VERSION;
  if (header.toLowerCase() === 'latest') return MAX_VERSION;
  const [, major, minor] = /^(\d+)\.(\d+)$/.exec(header) ?? [];
  if (!major)
    throw new Unrouted(
      'wrong-version',
      `Invalid value for X-OpenStack-Ironic-API-Version header: "${printable(header, 40)}".`,
    );
  return major === '1' ? Number(minor) : 0;
}

export function assertSupported(version: number, header: string | undefined): void {
  if (version >= MIN_VERSION && version <= MAX_VERSION) return;
  throw new Unrouted(
    'wrong-version',
    `Version ${header} was requested but is not supported by this service. The supported version range is: [1.${MIN_VERSION}, 1.${MAX_VERSION}].`,
  );
}
