export const sum = (amounts: readonly number[]): number => amounts.reduce((total, each) => total + each, 0);
