/** Asking the operator: fields, forms and dialogs. */
import type { ComponentChildren } from 'preact';
import { useEffect, useId, useRef } from 'preact/hooks';
import type { Parent, View } from './basics.tsx';

interface FieldProps {
  readonly label: string;
  readonly name: string;
  readonly hint?: string;
  readonly value?: string;
  readonly required?: boolean;
  readonly autocomplete?: 'username' | 'current-password' | 'new-password';
}

export function Field({ label, hint, value, autocomplete, ...input }: FieldProps): View {
  const id = useId();
  const common = {
    ...input,
    id,
    defaultValue: value,
    autocomplete: autocomplete ?? 'off',
    spellcheck: false,
    'aria-describedby': hint && `${id}-hint`,
  };
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {autocomplete?.endsWith('password') ? <input type="password" {...common} /> : <input type="text" {...common} />}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

export type Fields = (name: string) => string;

export function Form({ onSubmit, children }: Parent & { onSubmit(field: Fields): void }): View {
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        const data = new FormData(event.currentTarget);
        onSubmit((name) => String(data.get(name) ?? ''));
      }}
    >
      {children}
    </form>
  );
}

export interface Question {
  readonly title: string;
  /** On the button that says yes. */
  readonly verb: string;
  readonly destroys?: boolean;
  readonly body: ComponentChildren;
  answer(field: Fields): void;
}

/** The browser's own dialog holds the focus, and closes on Escape. */
export function Dialog({ question, close }: { readonly question: Question; close(): void }): View {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-labelledby={id} onClose={close}>
      <Form
        onSubmit={(field) => {
          dialog.current?.close();
          question.answer(field);
        }}
      >
        <h2 id={id}>{question.title}</h2>
        {question.body}
        <div class="actions">
          <button type="button" onClick={() => dialog.current?.close()}>
            Cancel
          </button>
          <button type="submit" class={question.destroys ? 'danger' : 'primary'}>
            {question.verb}
          </button>
        </div>
      </Form>
    </dialog>
  );
}
