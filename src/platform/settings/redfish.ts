export const REDFISH_SETTINGS = {} as const;
