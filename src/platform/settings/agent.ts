export const AGENT_SETTINGS = {} as const;
