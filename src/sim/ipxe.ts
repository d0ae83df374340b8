import type { Mac } from '../model/mac.ts';
import { GiB } from '../model/size.ts';
import { readBody, send } from '../protocols/http.ts';

interface IpxeMachine {
  readonly mac: Mac;
  readonly uuid: string;
  readonly signal: AbortSignal;
}

async function fetchFile(url: string, signal: AbortSignal): Promise<Buffer> {
  const response = await send(url, { timeoutMs: 30_000, signal });
  const body = await readBody(response, GiB);
  if (response.statusCode !== 200) throw new Error(`${url} answered HTTP ${response.statusCode}`);
  return body;
}

/**
 * A stand-in for iPXE that follows a script as far as a kernel, downloading what it names.
 * Returns the kernel's command line, or `undefined` if the script hands the machine on to its disk.
 */
export async function followScript(url: string, machine: IpxeMachine): Promise<string | undefined> {
  const { mac, uuid, signal } = machine;
  const [magic, ...lines] = String(await fetchFile(url, signal)).split('\n');
  if (magic !== '#!ipxe') throw new Error(`${url} is not an iPXE script`);
  const settings: Record<string, string> = { 'netX/mac:hexhyp': mac.replaceAll(':', '-'), uuid };

  let commandLine: string | undefined;
  for (const line of lines) {
    const [statement = ''] = line.replace(/\$\{(.+?)\}/g, (_, name) => settings[name] ?? '').split(' ||');
    const [command, ...words] = statement.split(' ');
    const target = words.find((word) => word.includes('://')) ?? '';
    if (command === 'chain') return followScript(target, machine);
    if (command === 'kernel' || command === 'initrd') await fetchFile(target, signal);
    if (command === 'kernel') commandLine = words.slice(1).join(' ');
    if (command === 'boot') return commandLine;
    if (command === 'sanboot' || command === 'exit') break;
  }
  return undefined;
}
