export const IMAGE_SETTINGS = {} as const;
