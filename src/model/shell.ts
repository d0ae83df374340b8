/** One word to a POSIX shell, and to GRUB, whatever the text holds. */
export const singleQuoted = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;
