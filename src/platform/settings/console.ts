export const CONSOLE_SETTINGS = {} as const;
