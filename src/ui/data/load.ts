import { useEffect, useRef, useState } from 'preact/hooks';
import { messageOf, Problem } from '../../model/problem.ts';

export interface Loaded<T> {
  /** The last that came. It stays while the next is fetched. */
  readonly value: T | undefined;
  readonly error: string | undefined;
  again(): void;
}

/** Fetches now, and again when `version` changes. Never twice at once, so a slow answer is not overtaken or given up. */
export function useLoad<T>(fetcher: () => Promise<T>, version?: unknown): Loaded<T> {
  const [state, setState] = useState<Omit<Loaded<T>, 'again'>>({ value: undefined, error: undefined });
  const work = useRef({ fetcher, running: false, wanted: false }).current;
  work.fetcher = fetcher;
  async function load(): Promise<void> {
    work.wanted = true;
    if (work.running) return;
    work.running = true;
    while (work.wanted) {
      work.wanted = false;
      await work.fetcher().then(
        (value) => setState({ value, error: undefined }),
        (error: unknown) => setState(({ value }) => ({ value, error: messageOf(error) })),
      );
    }
    work.running = false;
  }
  useEffect(() => void load(), [version]);
  return { ...state, again: () => void load() };
}

/** A number that grows every so often, as a `version` for what no event announces. */
export function useTicks(ms: number): number {
  const [ticks, setTicks] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => document.hidden || setTicks((count) => count + 1), ms);
    return () => clearInterval(timer);
  }, [ms]);
  return ticks;
}

export const orNone = <T>(asking: Promise<T>): Promise<T | null> =>
  asking.catch((error: unknown) => {
    if (error instanceof Problem && error.kind === 'not-found') return null;
    throw error;
  });

interface Action {
  readonly busy: boolean;
  readonly error: string | undefined;
  run(work: () => Promise<unknown>): void;
}

export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, 'run'>>({ busy: false, error: undefined });
  function run(work: () => Promise<unknown>): void {
    setState({ busy: true, error: undefined });
    work().then(
      () => setState({ busy: false, error: undefined }),
      (error: unknown) => setState({ busy: false, error: messageOf(error) }),
    );
  }
  return { ...state, run };
}
