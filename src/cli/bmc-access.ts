/** What the commands that log in to a BMC share. */
import { invalid } from '../model/problem.ts';
import { readTextFile } from '../platform/reading.ts';
import type { BmcOptions } from './bmc-options.ts';
import { askSecret } from './terminal.ts';

export async function passwordIn(file: string): Promise<string> {
  const [password, ...more] = (await readTextFile(file)).split('\n').filter((line) => line.trim() !== '');
  if (password === undefined) throw invalid(`${file} is empty. It must hold the password.`);
  if (more.length > 0) throw invalid(`${file} has several lines. It must hold the password alone.`);
  if (password !== password.trim())
    console.error(`The password in ${file} starts or ends with white space, which is kept.`);
  return password;
}

/** There is no flag for the password itself: other users of a host can read command lines. */
export async function bmcPassword({ passwordFile, username }: BmcOptions): Promise<string> {
  const stored = passwordFile ? await passwordIn(passwordFile) : process.env.RACKWAKE_BMC_PASSWORD;
  const password = stored ?? (await askSecret(`BMC password for ${username}`));
  if (password === undefined)
    throw invalid("The BMC's password is needed. Give --password-file, or set RACKWAKE_BMC_PASSWORD.");
  return password;
}

const OPTION_FOR: Readonly<Record<string, string>> = {
  redfish_verify_ca: '--ca-file',
  redfish_fingerprint: '--fingerprint',
  ipmi_username: '--username',
  ipmi_password: 'the password',
};

/** The drivers' messages name `driver_info` keys, for which a command has options. `own` adds to the common ones. */
export const namingOptions = (message: string, own: Readonly<Record<string, string>>): string =>
  message.replace(
    /\b(?:driver_info\.)?((?:redfish|ipmi)_\w+)/g,
    (all, key: string) => own[key] ?? OPTION_FOR[key] ?? all,
  );
