/** From a custom task and a machine's parameters to what its script is given, and from what it gives back to parameters. */
import { nameOf } from '../../drivers/firmware/download.ts';
import { assertCanRelay, relayUrl } from '../../drivers/firmware/relay.ts';
import type { CustomTask } from '../../model/hardware/content.ts';
import { runsOnAgent } from '../../model/hardware/content.ts';
import { isRemote } from '../../model/hardware/schemas.ts';
import type { ScriptJob, ScriptResult } from '../../model/hardware/scripts.ts';
import { asText, fileNameOf, MAX_LOG, variableOf } from '../../model/hardware/scripts.ts';
import type { JsonObject } from '../../model/json.ts';
import { own, tryParseJson, UNSTORABLE } from '../../model/json.ts';
import { labelOf } from '../../model/node.ts';
import { invalid } from '../../model/problem.ts';
import { hiddenIn, maskUrls, withoutSecrets } from '../../model/secrets.ts';
import { sourceOf } from '../files.ts';
import type { Subject } from '../subject.ts';

/** Longer values are only in their file: Linux limits a variable. */
const MAX_VARIABLE = 32_000;

/** Whether a secret that machines share would reach one that nobody has vouched for. */
function isKeptBack({ library, params, node }: Subject, task: CustomTask, name: string): boolean {
  const { value = null, sources = [] } = params.find(name) ?? {};
  const isShared = sources.some((source) => source !== 'node') && asText(library.masked(name, value)) !== asText(value);
  return isShared && node.provision_state === 'enroll' && runsOnAgent(task);
}

/** A task gets only the parameters that it names. */
export function inputsOf(subject: Subject, task: CustomTask): JsonObject {
  const { library, params } = subject;
  const found = task.params
    .map((each) => library.nameOf(each))
    .flatMap((name) => {
      const value = params.find(name)?.value;
      if (value === undefined) return [];
      if (isKeptBack(subject, task, name))
        throw invalid(
          `${name} is a secret that other machines share, and nobody has vouched for this one yet. Manage it first.`,
        );
      return [[name, value]];
    });
  return Object.fromEntries(found);
}

export function filesOf(subject: Subject, task: CustomTask): ScriptJob['files'] {
  return task.files.map(({ file, sha256, name }) => {
    if (subject.node.provision_state === 'enroll' && maskUrls(file) !== file)
      throw invalid(`${maskUrls(file)} holds a secret, and nobody has vouched for this machine yet. Manage it first.`);
    const source = sourceOf(subject, file, sha256);
    if (!isRemote(file)) assertCanRelay(subject.kit, `The agent must fetch ${file} from us`);
    const url = isRemote(file) ? file : relayUrl(subject, source);
    return { url, sha256, name: name ?? nameOf(source.url).replace(/^\W|[^\w.+-]/g, '_') };
  });
}

export function jobFor(subject: Subject, task: CustomTask): ScriptJob {
  const { node, params, record, library } = subject;
  const inputs = Object.entries(inputsOf(subject, task)).map(([name, value]) => [name, asText(value)] as const);
  const debug = params.get('rs-debug-enabled');
  const proxy = isKeptBack(subject, task, 'proxy-servers') ? undefined : params.get('proxy-servers')?.[0];
  const files = filesOf(subject, task);
  const ours = files.filter((_, at) => !isRemote(task.files[at]?.file ?? '')).map(({ url }) => new URL(url).hostname);
  const script = task.script ?? '';
  return {
    task: task.name,
    script: script.startsWith('#!') ? script : `#!/bin/sh\nset -e${debug ? 'x' : ''}\n${script}\n`,
    inputs: Object.fromEntries(inputs.map(([name, text]) => [fileNameOf(name), text])),
    outputs: task.outputs.map((name) => fileNameOf(library.nameOf(name))),
    env: {
      ...Object.fromEntries(
        inputs.filter(([, text]) => text.length <= MAX_VARIABLE).map(([name, text]) => [variableOf(name), text]),
      ),
      RS_DEBUG_ENABLED: String(debug),
      RS_UUID: node.uuid,
      RS_NAME: labelOf(node),
      RS_STATE: node.provision_state,
      RS_VENDOR: record.identity?.vendor ?? '',
      ...(proxy && { http_proxy: proxy, https_proxy: proxy, no_proxy: ['localhost', ...ours].join() }),
    },
    seconds: task.timeout,
    files,
  };
}

/** Only those that the task declares, and each in its parameter's type. An empty file removes one. */
export function outputsOf({ library }: Subject, task: CustomTask, { outputs }: ScriptResult): JsonObject {
  const given = task.outputs
    .map((each) => library.nameOf(each))
    .flatMap((name) => {
      const text = own(outputs, fileNameOf(name))?.trim();
      if (text === undefined) return [];
      // `1.10` is a version, and `true` a word, where the parameter is text.
      const json = tryParseJson(text);
      const fits = json !== undefined && library.definition(name)?.schema.safeParse(json).success;
      const isExact = typeof json !== 'number' || String(json) === text;
      return [[name, text === '' ? null : fits && isExact ? json : text] as const];
    });
  const { values, problems } = library.checkValues(
    Object.fromEntries(given.filter(([, value]) => value !== null)),
    'node',
  );
  if (problems.length > 0) throw invalid(`Its output is not valid. ${problems.join(' ')}`);
  return { ...Object.fromEntries(given), ...values };
}

/** A script may print its secrets, and a traced one does. */
export function cleanLog({ library, params }: Subject, task: CustomTask, { log, outputs }: ScriptResult): string {
  const secrets = [...task.params, ...task.outputs]
    .map((each) => library.nameOf(each))
    .flatMap((name) =>
      [params.find(name)?.value, own(outputs, fileNameOf(name))?.trim()].flatMap((value) =>
        value === undefined ? [] : hiddenIn(value, library.masked(name, value)),
      ),
    );
  return withoutSecrets(log, secrets).slice(-MAX_LOG).replace(new RegExp(UNSTORABLE, 'gu'), '');
}
