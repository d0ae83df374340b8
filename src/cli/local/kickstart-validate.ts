import { validateKickstart } from '../../formats/kickstart/validate.ts';
import { parseVersion, versionFor } from '../../formats/kickstart/versions.ts';
import { readTextFile } from '../../platform/files.ts';

interface Options {
  readonly ksVersion?: string;
  readonly osDistro?: string;
  readonly osVersion?: string;
  readonly json?: boolean;
}

export async function validate(files: readonly string[], options: Options): Promise<void> {
  const version = options.ksVersion ? parseVersion(options.ksVersion) : versionFor(options.osDistro, options.osVersion);
  for (const file of files) {
    const { errors, warnings } = validateKickstart(await readTextFile(file), version);
    console.log(JSON.stringify({ file, valid: errors.length === 0, errors, warnings }));
    if (errors.length > 0) process.exitCode = 1;
  }
}
