export const MEDIA_SETTINGS = {} as const;
