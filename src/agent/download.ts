import type { Downloader, Patience } from '../protocols/download.ts';

export type { Patience };

export const PATIENCE: Patience = { giveUpMs: 180_000, pauseMs: 2000, silenceMs: 60_000 };

export const agentDownloader = (patience: Patience): Downloader => ({
  name: 'The agent',
  patience,
  ifUntrusted: 'Add its CA with `rackwake setup --add CA.crt`.',
  ifUnreachable:
    'Check that the machine can reach it from the provisioning network, or set image_download_source to local.',
});
