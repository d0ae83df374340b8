import { codeOf, messageOf, Problem } from '../model/problem.ts';
import { createProgram } from './program.ts';

// A reader such as `head` may leave early.
process.stdout.on('error', (error) => codeOf(error) === 'EPIPE' || console.error(error));

try {
  await createProgram().parseAsync();
} catch (error) {
  // A system error names its own cause and path. Anything else is our fault, and its stack helps to find it.
  const explained = error instanceof Problem || (error instanceof Error && 'syscall' in error);
  console.error(explained ? `rackwake: ${messageOf(error)}` : error);
  process.exitCode = 1;
}
