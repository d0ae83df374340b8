import { useEffect, useRef, useState } from 'preact/hooks';
import type { ApiNode } from '../../../client/api.ts';
import { labelOf } from '../../../model/node.ts';
import { useAction } from '../../data/load.ts';
import { api } from '../../data/session.ts';
import type { View } from '../../parts/basics.tsx';
import { Card, Empty, Trouble } from '../../parts/basics.tsx';
import type { Line } from './terminal.ts';

function Screen({ uuid }: { readonly uuid: string }): View {
  const [host, status] = [useRef<HTMLDivElement>(null), useRef<HTMLParagraphElement>(null)];
  const [line, tell] = useState<Line>({ isOpen: true, words: 'Connecting…' });
  const [attempt, setAttempt] = useState(0);
  useEffect(() => {
    const opening = import('./terminal.ts').then(
      ({ openTerminal }) => host.current && openTerminal(host.current, uuid, tell, () => status.current?.focus()),
      () => tell({ isOpen: false, words: 'The terminal could not be fetched.' }),
    );
    return () => void opening.then((close) => close?.());
  }, [uuid, attempt]);
  return (
    <>
      <div class="screen">
        <div ref={host} />
      </div>
      <p ref={status} class="quiet" role="status" tabIndex={-1}>
        {line.words}{' '}
        {line.isOpen ? (
          'Shift+Esc leaves the terminal.'
        ) : (
          <button type="button" onClick={() => setAttempt(attempt + 1)}>
            Connect again
          </button>
        )}
      </p>
    </>
  );
}

export function SerialConsole({ node }: { readonly node: ApiNode }): View {
  const action = useAction();
  const { uuid, console_enabled: isOn, console_interface } = node;
  const toggle = (
    <button
      type="button"
      class={isOn ? '' : 'primary'}
      disabled={action.busy}
      onClick={() => action.run(() => api.setConsole(uuid, !isOn))}
    >
      {isOn ? 'Stop the console' : 'Start the console'}
    </button>
  );
  if (console_interface === 'no-console')
    return (
      <Card title="Serial console">
        <Empty title="This node has no console">
          Give it one with <code>baremetal node set {labelOf(node)} --console-interface ipmitool-socat</code>.
        </Empty>
      </Card>
    );
  return (
    <Card title="Serial console" actions={toggle}>
      <Trouble>{action.error}</Trouble>
      {isOn ? (
        <Screen uuid={uuid} />
      ) : (
        <Empty title="The console is off">Once it is started, its output is kept while nobody watches too.</Empty>
      )}
    </Card>
  );
}
