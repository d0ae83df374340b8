import { useEffect, useState } from 'preact/hooks';

/** A value that outlives the page that shows it. */
export class Cell<T> {
  value: T;
  readonly listeners = new Set<(value: T) => void>();

  constructor(value: T) {
    this.value = value;
  }

  set(value: T): void {
    this.value = value;
    for (const listener of this.listeners) listener(value);
  }
}

export function useCell<T>(cell: Cell<T>): T {
  const [, show] = useState(cell.value);
  useEffect(() => {
    cell.listeners.add(show);
    show(cell.value);
    return () => void cell.listeners.delete(show);
  }, [cell]);
  return cell.value;
}
