/** A terminal on a console's WebSocket. It is large, so it is fetched when one is first opened. */
import { FitAddon } from '@xterm/addon-fit';
import { Terminal } from '@xterm/xterm';
import { nativePath } from '../../../client/api.ts';
import { loginProtocols, urlOf } from '../../data/session.ts';

export interface Line {
  readonly isOpen: boolean;
  readonly words: string;
}

/** Returns how to close it. */
export function openTerminal(
  host: HTMLElement,
  uuid: string,
  tell: (line: Line) => void,
  leave: () => void,
): () => void {
  // What a machine prints is only drawn: no link in it can be followed.
  const terminal = new Terminal({
    fontSize: 13,
    screenReaderMode: true,
    linkHandler: { activate() {} },
    theme: { background: '#0b0f17' },
  });
  const fit = new FitAddon();
  terminal.loadAddon(fit);
  terminal.open(host);
  // Tab belongs to the machine, so a keyboard needs another way out.
  terminal.attachCustomKeyEventHandler(({ key, shiftKey }) => {
    if (key === 'Escape' && shiftKey) leave();
    return !(key === 'Escape' && shiftKey);
  });
  const resizing = new ResizeObserver(() => fit.fit());
  resizing.observe(host);

  const socket = new WebSocket(urlOf(`${nativePath(uuid)}/console`).href.replace(/^http/, 'ws'), [
    'rackwake.console',
    ...loginProtocols(),
  ]);
  socket.binaryType = 'arraybuffer';
  let reason = 'The connection has closed.';
  socket.onmessage = ({ data }): void => {
    const said = typeof data === 'string' ? JSON.parse(data) : terminal.write(new Uint8Array(data));
    if (said?.type === 'closed') reason = said.message;
    if (said?.type === 'status')
      tell({
        isOpen: true,
        words: said.connected
          ? `Connected${said.writable ? '' : ', read only'}.`
          : (said.message ?? 'Connecting to the BMC…'),
      });
  };
  socket.onclose = (): void => tell({ isOpen: false, words: reason });
  terminal.onData((keys) => socket.readyState === socket.OPEN && socket.send(new TextEncoder().encode(keys)));
  return () => {
    socket.onclose = null;
    socket.close();
    resizing.disconnect();
    terminal.dispose();
  };
}
