import type { Json } from '../../model/json.ts';
import { isObject, printable } from '../../model/json.ts';
import { Problem } from '../../model/problem.ts';
import { maskUrls, withoutSecrets } from '../../model/secrets.ts';
import type { Doc } from './doc.ts';

/** No answer came. */
export class NoAnswer extends Problem {
  /** False if no connection was ever made, so that the request cannot have had any effect. */
  readonly mayHaveArrived: boolean;

  constructor(message: string, mayHaveArrived: boolean) {
    super('upstream', message, { symptom: 'bmc-silent' });
    this.mayHaveArrived = mayHaveArrived;
  }
}

/** The messages of an error, a task or a settings resource, wherever the firmware put them. */
const messagesIn = (doc: Doc): Doc[] => [
  ...doc.parts('error', '@Message.ExtendedInfo'),
  ...doc.parts('@Message.ExtendedInfo'),
  ...doc.parts('Messages'),
];

/** iLO sends a message's name and arguments, and no sentence. */
const wordingOf = (message: Doc): string =>
  message.text('Message') ?? [message.text('MessageId'), ...message.words('MessageArgs')].join(' ').trim();

/** What the BMC said, in its own words. */
export function sayingOf(doc: Doc): string {
  const said = [...new Set(messagesIn(doc).map(wordingOf))].filter(Boolean).slice(-5).join(' ');
  return printable(maskUrls(said || (doc.text('error', 'message') ?? doc.text('Message') ?? '')), 600);
}

/** The BMC answered with an error. */
export class Refused extends Problem {
  readonly status: number;
  readonly body: Doc;

  constructor(message: string, status: number, body: Doc) {
    super('upstream', message, { symptom: status === 401 ? 'bmc-login' : undefined });
    this.status = status;
    this.body = body;
  }

  /** Vendors agree neither on message identifiers nor on the field that names a parameter, so all of it is searched. */
  mentions(pattern: RegExp): boolean {
    return pattern.test(JSON.stringify(this.body.json));
  }
}

export const refusedWith = (error: unknown, ...statuses: number[]): error is Refused =>
  error instanceof Refused && statuses.includes(error.status);

const WORDS = /^(error|@Message\.ExtendedInfo|@Redfish\.Settings|Message(s|Args)?)$/i;

/** A BMC repeats the value that it objects to, at once or later in a task. */
export function withoutEchoes(body: Json, secrets: ReadonlySet<string>): Json {
  if (typeof body === 'string') return withoutSecrets(body, secrets);
  if (Array.isArray(body)) return body.map((item) => withoutEchoes(item, secrets));
  if (!isObject(body)) return body;
  const speaks = Object.keys(body).filter((key) => WORDS.test(key));
  if (speaks.length === 0) return body;
  return { ...body, ...Object.fromEntries(speaks.map((key) => [key, withoutEchoes(body[key] ?? null, secrets)])) };
}

/** For `catch`, where a secret was sent under a name that does not show it to be one. */
export const hiding =
  (...secrets: string[]) =>
  (error: unknown): never => {
    if (error instanceof Refused) error.message = withoutSecrets(error.message, secrets);
    throw error;
  };

/** The BMC will not take this request in this form. Another form may do. */
export const isDeclined = (error: unknown): error is Refused => refusedWith(error, 400, 404, 405, 422, 501);

export const DURING_POST = /DuringSystemPOST/i;

/** The BMC is away or overloaded, as while it restarts. */
export const isPassing = (error: unknown): boolean =>
  error instanceof NoAnswer ||
  refusedWith(error, 429, 500, 502, 503, 504) ||
  (error instanceof Refused && error.mentions(DURING_POST));

/** What the firmware said when it last applied pending settings, unless that was all well. */
export function complaintOf(resource: Doc): string {
  const said = sayingOf(resource.part('@Redfish.Settings'));
  return said && !/success/i.test(said) ? ` The BMC says: ${said}` : '';
}
