/** One word to a POSIX shell, and to GRUB, whatever the text holds. */
export const singleQuoted = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;

/** One word for a POSIX shell, whatever it holds. */
export const shellWord = (text: string): string => (/^[\w@%+=:,./-]+$/.test(text) ? text : singleQuoted(text));
