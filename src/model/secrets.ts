import type { Json, JsonObject } from './json.ts';
import { isObject, own, printable } from './json.ts';
import { invalid } from './problem.ts';

export const MASK = '******';

/** Ciphertext from the vault. */
export type Sealed = string & { readonly brand: 'Sealed' };

/** A value that is safe to show and store, with the original sealed beside it if masking hid anything. */
export type Concealed<T extends JsonObject> = { readonly masked: T; readonly sealed: Sealed | null };

const SECRET_KEY =
  /pass(word|phrase|wd)|pswd|pwd$|(_|admin)pass$|secret|token|community|(auth|priv|kg|api|ssl|encryption|licen[cs]e)_?key$|(private|encrypted)_?key|key_contents|^(authorization|httpheaders|configdrive|user_data|image_url|ks_template_text)$/i;

export const isSecretKey = (key: string): boolean => SECRET_KEY.test(key);

const URL_LOGIN = /(:\/\/[^\s/:@]*:|:\/\/)[^\s/]*@/g;
/** A password that was not escaped. The URL is then broken, and all the likelier to be quoted. A port is no password. */
const SLASHED_LOGIN = /(:\/\/[^\s/:@[]*:)(?!\d+\/|[^\s/]*@)[^\s@]{1,256}@/g;
const URL_SIGNATURE = /([?&][\w.-]{0,40}(?:sig|signature|token|secret|password|credential|key)=)[^\s&#]+/gi;

/** Hides what lets one in, in every URL of a text: a password, a token in place of the user, or a signature. */
export const maskUrls = (text: string): string =>
  text.includes('://')
    ? text.replace(SLASHED_LOGIN, `$1${MASK}@`).replace(URL_LOGIN, `$1${MASK}@`).replace(URL_SIGNATURE, `$1${MASK}`)
    : text;

/** A value that is one address may also have spaces in its password, or lack its scheme as a proxy's does. */
const WHOLE_LOGINS = [
  /^(\w+:\/\/[^\s/:@[]*:)(?!\d*\s|\d+\/|[^\s/]*@).{1,256}(@\S+)$/,
  /^(?!mailto:)([\w.%+-]{1,256}:)(?!\/\/)\S{1,256}(@(?:[\w.-]+|\[[\da-f:.]+\])(?::\d+)?\/?)$/i,
];

function maskText(text: string): string {
  if (text.includes('PRIVATE KEY-----')) return MASK;
  const masked = maskUrls(text);
  if (masked !== text || !text.includes('@')) return masked;
  return WHOLE_LOGINS.reduce((value, login) => value.replace(login, `$1${MASK}$2`), text);
}

/** In a pair such as `{"name": "SetupPassword", "value": ...}` it is the name that says what the value is. */
const labelIn = (object: JsonObject, key: string): string =>
  key === 'value' && typeof object.name === 'string' ? object.name : key;

function maskValue(value: Json, key: string): Json {
  if (SECRET_KEY.test(key) && value !== null && value !== '' && typeof value !== 'boolean') return MASK;
  if (typeof value === 'string') return maskText(value);
  if (Array.isArray(value)) return value.map((item) => maskValue(item, ''));
  return isObject(value) ? maskSecrets(value) : value;
}

/** A copy with every secret, at any depth, replaced by the mask. */
export function maskSecrets(object: JsonObject): JsonObject {
  return Object.fromEntries(
    Object.entries(object).map(([key, value]) => [key, maskValue(value, labelIn(object, key))]),
  );
}

/** The parts of a value that its masked copy hides. */
export function hiddenIn(value: Json | undefined, shown: Json | undefined): string[] {
  if (typeof value !== 'object') return value === undefined || value === shown ? [] : [String(value)];
  const shownAt = (key: string): Json | undefined =>
    isObject(shown) || Array.isArray(shown) ? Reflect.get(shown, key) : undefined;
  return Object.entries(value ?? {}).flatMap(([key, each]) => hiddenIn(each, shownAt(key)));
}

/** Such as the value of `MinPasswordLength`. Masking every 8 in a message would hide nothing and spoil it. */
const COUNT_OR_SWITCH = /^(\d{1,3}|true|false)$/;

/** Without the URLs that hold one: `maskUrls` finds those, and keeps their hosts readable. */
export const secretsIn = (value: Json | undefined): string[] =>
  hiddenIn(value, maskValue(value ?? null, '')).filter(
    (secret) => maskUrls(secret) === secret && !COUNT_OR_SWITCH.test(secret),
  );

const inAscii = (json: string): string =>
  json.replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);

/** As it is, inside JSON as JavaScript and Python write it, and as the shells of Debian and BusyBox and as bash trace it. */
function spellingsOf(secret: string): string[] {
  const json = JSON.stringify(secret).slice(1, -1);
  return [secret, json, inAscii(json)].flatMap((text) => [
    text,
    text.replace(/'+/g, `'"$&"'`),
    text.replaceAll("'", `'\\''`),
  ]);
}

/** For another program's words, which may repeat what it was sent. Do this before cutting them short. */
export function withoutSecrets(text: string, secrets: Iterable<string>): string {
  // The longest go first, or one that is part of another would leave the rest of that in view.
  const forms = [...secrets]
    .filter(Boolean)
    .flatMap(spellingsOf)
    .sort((a, b) => b.length - a.length);
  return maskUrls(forms.reduce((rest, secret) => rest.replaceAll(secret, MASK), text));
}

/** Named items, such as BIOS settings, may come back in another order. */
function counterpart(item: Json, at: number, stored: readonly Json[]): Json | undefined {
  if (!isObject(item) || typeof item.name !== 'string') return stored[at];
  const isNamesake = (other: Json | undefined): boolean => isObject(other) && other.name === item.name;
  return isNamesake(stored[at]) ? stored[at] : (stored.find(isNamesake) ?? stored[at]);
}

function restoreValue(value: Json, stored: Json | undefined, key: string): Json {
  if (stored === undefined) return value;
  if (typeof value === 'string') {
    const shown = maskValue(stored, key);
    if (value === shown) return stored;
    if (shown === stored || !value.includes(MASK)) return value;
    // Putting the old password into a changed URL would hand it to whichever host that names.
    throw invalid(
      `The new ${printable(key || 'value', 80)} still has ${MASK} where its secret was. Send it with the secret.`,
    );
  }
  if (Array.isArray(value) && Array.isArray(stored))
    return value.map((item, at) => restoreValue(item, counterpart(item, at, stored), ''));
  return isObject(value) && isObject(stored) ? restoreSecrets(value, stored) : value;
}

/** Where a client sent back the mask that it was shown, keeps the stored secret. */
export function restoreSecrets(sent: JsonObject, stored: JsonObject): JsonObject {
  return Object.fromEntries(
    Object.entries(sent).map(([key, value]) => [key, restoreValue(value, own(stored, key), labelIn(sent, key))]),
  );
}
