import { render } from 'preact';
import { useEffect } from 'preact/hooks';
import { useCell } from './data/cell.ts';
import { keepFleet } from './data/fleet.ts';
import { caller, logIn } from './data/session.ts';
import { Login } from './pages/login.tsx';
import type { View } from './parts/basics.tsx';
import { applyTheme, Shell } from './shell.tsx';

function App(): View {
  const known = useCell(caller);
  useEffect(() => void (known && keepFleet()), [known]);
  return known ? <Shell /> : <Login />;
}

applyTheme();
// Whatever the reason for a refusal, the login page finds it again and says it.
await logIn().catch(() => {});
render(<App />, document.getElementById('app') as HTMLElement);
