import type { Explanation } from '../../model/explanation.ts';
import type { View } from './basics.tsx';
import { Prose, timeOf } from './basics.tsx';

const VERDICTS = {
  working: ['At work', 'working'],
  stuck: ['Why it is stuck', 'maintenance'],
  failed: ['Why it failed', 'failed'],
} as const;

export function ExplanationView({ of: { verdict, summary, evidence, next } }: { readonly of: Explanation }): View {
  if (verdict === 'fine') return null;
  const [title, tone] = VERDICTS[verdict];
  return (
    <section class={`explanation ${tone}`}>
      <h2>{title}</h2>
      <p class="summary">
        <Prose text={summary} />
      </p>
      {evidence.length > 0 && (
        <ol class="log">
          {evidence.map(({ at, text }) => (
            <li>
              <time dateTime={at}>{timeOf(at)}</time>
              <span>{text}</span>
            </li>
          ))}
        </ol>
      )}
      {next && (
        <p>
          <strong>Next:</strong> <Prose text={next} />
        </p>
      )}
    </section>
  );
}
