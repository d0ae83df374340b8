/** BMCs demand `If-Match`, and then some refuse the very tag that they issued. These are the forms to try, in order. */
const FORMS = {
  'as issued': (tag) => tag,
  strong: (tag) => tag?.replace(/^W\//, ''),
  'quoted once': (tag) => tag && `"${bare(tag)}"`,
  unquoted: (tag) => tag && bare(tag),
  none: () => null,
  any: () => '*',
} satisfies Record<string, (tag: string | undefined) => string | null | undefined>;

export type EtagForm = keyof typeof FORMS;

const bare = (tag: string): string => tag.replace(/W\/|\\?"/g, '');

/** A tag that is empty, or that no header could carry, is no tag. */
export const usableEtag = (tag: string | undefined): string | undefined =>
  tag && bare(tag) && /^[ -~]+$/.test(tag) ? tag : undefined;

/** The distinct values to send, with the form that last worked in front. `null` is no header. */
export function ifMatchValues(tag: string | undefined, first: EtagForm): { form: EtagForm; value: string | null }[] {
  const forms = [first, ...(Object.keys(FORMS) as EtagForm[])];
  return forms
    .flatMap((form) => {
      const value = FORMS[form](tag);
      return value === undefined ? [] : [{ form, value }];
    })
    .filter(({ value }, at, all) => all.findIndex((other) => other.value === value) === at);
}
