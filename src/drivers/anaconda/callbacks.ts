/** The scripts with which Anaconda, which knows nothing of us, says how far it has got. */
import type { Section } from '../../formats/kickstart/parse.ts';
import type { InstallerReport } from '../../model/installer.ts';
import { parseReport } from '../../model/installer.ts';

type Status = InstallerReport['status'];

export interface Heartbeat {
  readonly url: string;
  readonly token: string;
  readonly insecure: boolean;
}

/**
 * Defines `report STATUS MESSAGE`. It outlasts a restart of the server, for which RHEL 7's curl has no option.
 * A refusal is final.
 */
export function reporter({ url, token, insecure }: Heartbeat): string[] {
  return [
    'report() {',
    `  message=$(printf %s "$2" | LC_ALL=C tr -c ' -~' ' ' | tr '"\\\\' "'/" | cut -c 1-1500)`,
    `  body='{"callback_url": "", "agent_token": "${token}", "agent_status": "'$1'", "agent_status_message": "'$message'"}'`,
    '  for attempt in $(seq 120); do',
    `    code=$(curl -sS -g ${insecure ? '--insecure ' : ''}--noproxy '*' --max-time 30 -o /dev/null -w '%{http_code}' \\`,
    "      -X POST -H 'Content-Type: application/json' -H 'X-OpenStack-Ironic-API-Version: 1.72' \\",
    `      -d "$body" '${url}')`,
    '    case $code in 2??) return 0 ;; 400 | 404) return 1 ;; esac',
    '    sleep 5',
    '  done',
    '  return 1',
    '}',
  ];
}

export const section = (header: string, ...body: (string | readonly string[])[]): string[] => [
  header,
  ...body.flat(),
  '%end',
];

/** If the start is refused the deploy has been called off, and the disks are left alone. */
export const startSections = (heartbeat: Heartbeat): string[] => [
  ...section('%pre --erroronfail', reporter(heartbeat), "report start 'The installer has started'"),
  ...section('%pre-install', reporter(heartbeat), "report start 'The disks are partitioned'"),
];

/** The machine is powered off after an error, and its logs are lost with that. So their last complaints are sent. */
export const errorSection = (heartbeat: Heartbeat, header: string): string[] =>
  section(
    header,
    reporter(heartbeat),
    "cause=$(grep -hE ' (ERR|ERROR|CRT|CRIT|CRITICAL) ' /tmp/storage.log /tmp/packaging.log /tmp/anaconda.log 2>/dev/null | tail -n 3)",
    "crash=$(grep -hE '^[A-Za-z_.]+(Error|Exception): ' /tmp/anaconda-tb-* 2>/dev/null | head -n 1)",
    'set -f',
    'cause=$(echo $crash $cause)',
    `report error "\${cause:-Anaconda stopped, and its logs name no cause}"`,
  );

/** Outside the chroot, since the installed system may have no curl. */
export const successSection = (heartbeat: Heartbeat): string[] =>
  section('%post --nochroot', reporter(heartbeat), 'sync', "report end 'The installation is complete'");

/** Whether a template's own script makes this report. One that lacks the token would be refused. */
export function reports({ body }: Section, status: Status, { token }: Heartbeat): boolean {
  const script = body.filter((line) => !line.trimStart().startsWith('#')).join('\n');
  const words = [...script.matchAll(/agent_status\\?["']\s*:\s*\\?["'](\w+)/g)];
  return script.includes(token) && words.some(([, word = '']) => parseReport(word)?.status === status);
}
