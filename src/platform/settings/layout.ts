export const LAYOUT_SETTINGS = {} as const;
