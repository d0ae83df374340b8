/** On our own nodes, a role is a trait. */
const ROLE_TRAIT = 'CUSTOM_ROLE_';

export const traitOf = (role: string): string => ROLE_TRAIT + role.toUpperCase();

export const isRoleTrait = (trait: string): boolean => trait.startsWith(ROLE_TRAIT);

export const rolesIn = (traits: readonly string[]): string[] =>
  traits.filter(isRoleTrait).map((trait) => trait.slice(ROLE_TRAIT.length).toLowerCase());
