import { useCell } from '../data/cell.ts';
import { dismiss, works } from '../data/work.ts';
import type { View } from './basics.tsx';
import { nodeHref } from './basics.tsx';

const LISTED = 4;

export function WorkTray(): View {
  return (
    <div class="tray" role="status">
      {useCell(works).map((work) => {
        const { title, ended, total, failures } = work;
        const result = failures.length > 0 ? `${total > 1 ? `${failures.length} ` : ''}failed` : 'done';
        return (
          <div class={`toast ${ended < total ? 'working' : failures.length > 0 ? 'failed' : 'active'}`}>
            <strong>
              {title}: {ended < total ? `${ended} of ${total} ended` : result}
            </strong>
            {ended === total && (
              <button type="button" onClick={() => dismiss(work)}>
                Dismiss
              </button>
            )}
            {failures.slice(0, LISTED).map(({ uuid, message }) => (
              <a class="failure" href={nodeHref(uuid)}>
                {message}
              </a>
            ))}
            {failures.length > LISTED && (
              <a class="failure" href="#/nodes?is=failed">
                And {failures.length - LISTED} more
              </a>
            )}
          </div>
        );
      })}
    </div>
  );
}
