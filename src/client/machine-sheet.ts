/** From a vendor's sheet, or a cabling plan, to the machines that are expected. */
import { parseSheet } from '../formats/sheet.ts';
import type { JsonObject } from '../model/json.ts';
import type { ExpectedMachine } from '../model/machine-sheet.ts';
import { expectedMachine } from '../model/machine-sheet.ts';
import { parse } from '../model/parse.ts';
import { invalid, problemsOf } from '../model/problem.ts';

export const BMC = '(bmc|ipmi|idrac|ilo|xcc|imm)';
const FACTORY = '(default|factory|unique)?';
export const heading = (pattern: string): RegExp => new RegExp(`^(${pattern})$`);

export const HEADINGS = {
  name: heading('(node|host)?name|node'),
  driver: heading('driver|hardwaretype'),
  serial: heading('(system|server)?(serial(number|no)?|sn)|servicetag'),
  switch: heading('switch(name)?'),
  port: heading('(switch)?port'),
  address: heading('ip|(ip)?address'),
  bmc_switch: heading(`${BMC}switch(name)?`),
  bmc_port: heading(`${BMC}(switch)?port`),
  bmc_mac: heading(`${BMC}mac(address)?`),
  bmc_username: heading(`${BMC}?${FACTORY}(user(name)?|login)`),
  bmc_password: heading(`${FACTORY}${BMC}?${FACTORY}(password|pwd)`),
} satisfies Record<keyof ExpectedMachine, RegExp>;

/** What a spreadsheet makes of a long number, or of a port such as 1/10. */
const MANGLED = /^\d([.,]\d+)?E\+\d+$|^\d{1,2}-[A-Z][a-z]{2}$|^[A-Z][a-z]{2}-\d\d$|^#[A-Z]+[?!]$/;

/** A sentence on each cell that a spreadsheet has spoilt. A name may really look like that. */
export const mangledIn = (cells: Readonly<Record<string, string>>): string[] =>
  Object.entries(cells)
    .filter(([column, cell]) => column !== 'name' && MANGLED.test(cell))
    .map(
      ([column]) => `A spreadsheet has taken its ${column} for a number, date or formula. Format the column as text.`,
    );

/** `defaults` fill empty cells. A machine with no name is named after its serial number. */
export function readMachineSheet(
  text: string,
  file: string,
  defaults: JsonObject,
): { machines: JsonObject[]; ignored: readonly string[] } {
  const { rows = [], ignored = [] } = parseSheet(text, file, HEADINGS) ?? {};
  if (rows.length === 0)
    throw invalid(
      `${file} lists no machine. It must be CSV, with a header that has "name" or "serial", and rows below.`,
    );
  const faults: string[] = [];
  const machines = rows.map(({ line, cells }) => {
    const name = cells.name ?? cells.serial?.toLowerCase();
    const machine = { ...defaults, ...cells, ...(name && { name }) };
    const problems = [...mangledIn(cells), ...problemsOf(() => parse(expectedMachine, machine, ''))];
    faults.push(...problems.map((problem) => `Line ${line} of ${file}: ${problem}`));
    return machine;
  });
  if (faults.length > 0) throw invalid(faults.join('\n'));
  return { machines, ignored };
}
