import type { Statements } from '../columns.ts';

export const inspectionTables: Statements = () => [];
