export const INSPECTION_SETTINGS = {} as const;
