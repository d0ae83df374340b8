import type { Command } from 'commander';

export function addBmcCommands(_program: Command): void {}
