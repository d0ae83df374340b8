import { createReadStream, readFileSync, statSync } from 'node:fs';
import type { Finding } from '../../formats/kickstart/parse.ts';
import { LIMITS, TOO_LARGE } from '../../formats/kickstart/parse.ts';
import type { CheckedKickstart } from '../../formats/kickstart/validate.ts';
import { checkKickstart } from '../../formats/kickstart/validate.ts';
import type { KickstartVersion } from '../../formats/kickstart/versions.ts';
import { familyOf, parseVersion, versionFor } from '../../formats/kickstart/versions.ts';
import { printable } from '../../model/json.ts';
import { codeOf, invalid, messageOf } from '../../model/problem.ts';
import { decodeText } from '../../platform/reading.ts';
import { readBody } from '../../protocols/http.ts';
import { paint } from '../terminal.ts';

interface Options {
  readonly ksVersion?: string;
  readonly osDistro?: string;
  readonly osVersion?: string;
  readonly strict?: boolean;
  readonly json?: boolean;
}

type Report = Omit<CheckedKickstart, 'statements'>;

/** An image that says too little is checked as DEVEL. A person who does has made a slip, and is told. */
function chooseVersion({ ksVersion, osDistro, osVersion }: Options): KickstartVersion {
  if (ksVersion !== undefined) return parseVersion(ksVersion);
  if (osDistro === undefined && osVersion === undefined) return 'DEVEL';
  if (!osDistro || !osVersion || !/\d|rawhide/i.test(osVersion))
    throw invalid('Give both a distribution and its release, such as --os-distro rocky --os-version 9.4.');
  if (!familyOf(osDistro))
    throw invalid(
      `${printable(osDistro, 60)} is not Fedora, RHEL or a rebuild of RHEL that we know. Name the dialect with --ks-version.`,
    );
  return versionFor(osDistro, osVersion);
}

const UNREADABLE: Readonly<Record<string, string>> = {
  ENOENT: 'There is no such file. Check its path.',
  EISDIR: 'This is a folder. Name the files in it.',
};

function read(file: string): Buffer | Promise<Buffer> {
  if (file === '-') return readBody(process.stdin, LIMITS.bytes);
  // A stream costs more than checking a small file does, so only what might pass the limit gets one.
  const stats = statSync(file);
  if (stats.isFile() && stats.size <= LIMITS.bytes) return readFileSync(file);
  return readBody(createReadStream(file), LIMITS.bytes);
}

/** A file that cannot be read is one more invalid file, so that it does not hide the verdicts on the others. */
async function check(file: string, version: KickstartVersion): Promise<Report> {
  let bytes: Buffer;
  try {
    bytes = await read(file);
  } catch (error) {
    // Every failure to read has a code, except the limit's.
    const code = codeOf(error);
    const message = code ? (UNREADABLE[code] ?? `Cannot read the file: ${messageOf(error)}.`) : TOO_LARGE;
    return { errors: [{ line: 1, message }], warnings: [], notes: [] };
  }
  return checkKickstart(decodeText(bytes), version);
}

/** As compilers write them, so that editors can jump to each line. */
function describe(file: string, { errors, warnings, notes }: Report): string[] {
  const labelled = (label: string, findings: readonly Finding[]) => findings.map((finding) => ({ ...finding, label }));
  return [
    ...labelled(paint('red', 'error'), errors),
    ...labelled(paint('yellow', 'warning'), warnings),
    ...labelled(paint('cyan', 'note'), notes),
  ]
    .sort((a, b) => a.line - b.line)
    .map(({ line, label, message }) => `${printable(file)}:${line}: ${label}: ${message}`);
}

export async function validate(files: readonly string[], options: Options): Promise<void> {
  const version = chooseVersion(options);
  let validFiles = 0;
  for (const file of files) {
    const report = await check(file, version);
    const { errors, warnings } = report;
    const valid = errors.length === 0;
    const lines = options.json ? [JSON.stringify({ file, valid, errors, warnings })] : describe(file, report);
    if (lines.length > 0) process.stdout.write(`${lines.join('\n')}\n`);
    if (valid) validFiles += 1;
    if (!valid || (options.strict && warnings.length > 0)) process.exitCode = 1;
  }
  if (options.json) return;
  const [only = ''] = files;
  const one = `${printable(only)} is ${validFiles > 0 ? 'valid' : 'not valid'}`;
  console.log(`${files.length === 1 ? one : `${validFiles} of ${files.length} files are valid`} for ${version}.`);
}
