export const CLUSTER_SETTINGS = {} as const;
