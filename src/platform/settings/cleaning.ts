export const CLEANING_SETTINGS = {} as const;
