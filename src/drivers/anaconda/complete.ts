/** Adds to a rendered template what a deploy cannot do without. Pure. */

import type { Command, Finding, Kickstart, Section } from '../../formats/kickstart/parse.ts';
import { validateKickstart } from '../../formats/kickstart/validate.ts';
import type { KickstartVersion } from '../../formats/kickstart/versions.ts';
import { withoutFinalSlashes } from '../../model/url.ts';
import type { Heartbeat } from './callbacks.ts';
import { errorSection, reports, section, startSections, successSection } from './callbacks.ts';
import type { Payload } from './sources.ts';

interface Additions {
  readonly version: KickstartVersion;
  readonly payload: Payload;
  readonly heartbeat: Heartbeat;
  /** Lines of kickstart, which may be none. */
  readonly disks: readonly string[];
  readonly configDrive: readonly string[];
  /** How the installer is to end. */
  readonly ending: 'poweroff' | 'halt';
}

interface Completed {
  readonly text: string;
  readonly errors: readonly Finding[];
  readonly warnings: readonly Finding[];
}

const SOURCES = ['liveimg', 'url', 'cdrom', 'harddrive', 'nfs', 'hmc', 'ostreesetup', 'ostreecontainer', 'bootc'];
const ENDINGS = ['reboot', 'poweroff', 'shutdown', 'halt'];

/** Where Anaconda ends a line, so that the parser's numbers fit. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: Python ends a line at these.
const LINE_END = /\r\n|[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]/;

function sourceLines({ kind, url, sha256 }: Payload, { sections }: Kickstart, own: Command | undefined): string[] {
  const command =
    kind === 'repository' ? `url --url=${url}` : `liveimg --url=${url}${sha256 ? ` --checksum=${sha256}` : ''}`;
  // Anaconda would stop to ask which packages.
  const asks = (own ? own.name === 'url' : kind === 'repository') && !sections.some(({ name }) => name === '%packages');
  return [...(own ? [] : [command]), ...(asks ? section('%packages', '@core') : [])];
}

function callbackLines({ sections }: Kickstart, { heartbeat, version }: Additions): string[] {
  const lacks = (name: string, status: 'start' | 'error'): boolean =>
    !sections.some((each) => each.name === name && reports(each, status, heartbeat));
  // Where it is deprecated, `%onerror` does its work.
  const { errors, warnings } = validateKickstart('%traceback\n%end\n', version);
  const failures = ['%onerror', ...(errors.length + warnings.length === 0 ? ['%traceback'] : [])];
  return [
    ...(lacks('%pre', 'start') ? startSections(heartbeat) : []),
    ...failures.flatMap((name) => (lacks(name, 'error') ? errorSection(heartbeat, name) : [])),
  ];
}

/** The machine may be powered off once it has reported success. */
function afterSuccess({ sections }: Kickstart, heartbeat: Heartbeat, success: Section | undefined): Finding[] {
  const early = sections.filter((each) => each.name.startsWith('%pre') && reports(each, 'end', heartbeat));
  const late = sections.filter(({ name, line }) => success && name === '%post' && line > success.line);
  return [
    ...early.map(({ name, line }) => ({
      line,
      message: `This ${name} reports success before anything is installed. Remove that call-back.`,
    })),
    ...late.map(({ line }) => ({
      line,
      message: `This %post would run after the one on line ${success?.line} has reported success. Move it above that, or remove that call-back: one is added at the end.`,
    })),
  ];
}

/** `parsed` is of `rendered`, whose lines the findings count. */
export function completeKickstart(rendered: string, parsed: Kickstart, additions: Additions): Completed {
  const { payload, heartbeat, disks, configDrive, ending } = additions;
  const { commands, sections } = parsed;
  const lines = rendered.trimEnd().split(LINE_END);
  const edit = ({ line }: Command, change: (text: string) => string): void => {
    lines[line - 1] = change(lines[line - 1] ?? '');
  };

  const source = commands.findLast(({ name }) => SOURCES.includes(name));
  const isOurs = source?.words.some((word) => word.includes(withoutFinalSlashes(payload.url)));
  if (
    source?.name === 'liveimg' &&
    isOurs &&
    payload.sha256 &&
    !source.words.some((word) => word.startsWith('--checksum'))
  )
    edit(source, (text) => text.replace('liveimg', `liveimg --checksum=${payload.sha256}`));
  const warnings =
    source && !isOurs
      ? [{ line: source.line, message: `The template has its own ${source.name}, so image_source is not installed.` }]
      : [];
  const mismatch = isOurs && source && (source.name === 'liveimg') !== (payload.kind === 'liveimg');
  const misfits = mismatch
    ? [
        {
          line: source.line,
          message: `${source.name} cannot install this image_source. Remove the line: the right one is added.`,
        },
      ]
    : [];

  // A machine that rebooted by itself would lose its power in the middle of its first boot.
  for (const command of commands)
    if (ENDINGS.includes(command.name)) edit(command, (text) => `# Replaced below: ${text}`);

  // Ahead of the template's own scripts, which may read the files, or report success.
  const posts = sections.filter(({ name }) => name === '%post');
  const [firstPost] = posts;
  if (firstPost) edit(firstPost, (text) => [...configDrive, text].join('\n'));
  const success = posts.find((each) => reports(each, 'end', heartbeat));
  const added = [
    ending,
    ...sourceLines(payload, parsed, source),
    ...disks,
    ...callbackLines(parsed, additions),
    ...(firstPost ? [] : configDrive),
    ...(success ? [] : successSection(heartbeat)),
  ];
  return {
    text: [...lines, '', '# Added by Rackwake', ...added, ''].join('\n'),
    errors: [...misfits, ...afterSuccess(parsed, heartbeat, success)],
    warnings,
  };
}
