import { Problem } from '../../model/problem.ts';
import { useAction } from '../data/load.ts';
import { logIn } from '../data/session.ts';
import type { View } from '../parts/basics.tsx';
import { Trouble } from '../parts/basics.tsx';
import { Field, Form } from '../parts/forms.tsx';

export function Login(): View {
  const action = useAction();
  const attempt = (name: string, secret: string): Promise<void> =>
    logIn({ name, secret }).catch((error: unknown) => {
      throw error instanceof Problem && error.kind === 'unauthenticated'
        ? new Error('That login was not accepted.')
        : error;
    });
  return (
    <main class="login card">
      <h1 class="brand">
        <img src="icon.svg" alt="" /> Rackwake
      </h1>
      <Form onSubmit={(field) => action.run(() => attempt(field('name').trim(), field('secret')))}>
        <Field
          label="User name"
          name="name"
          autocomplete="username"
          hint="Leave it empty to log in with an API token."
        />
        <Field
          label="Password or token"
          name="secret"
          autocomplete="current-password"
          hint="The administrator's is in clouds.yaml, in the server's data folder."
          required
        />
        <Trouble>{action.error}</Trouble>
        <button type="submit" class="primary" disabled={action.busy}>
          Log in
        </button>
      </Form>
    </main>
  );
}
