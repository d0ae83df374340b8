import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { Problem } from '../model/problem.ts';
import { libraryPath } from '../platform/installation.ts';

const MAX_WAITING = 100;

const THREAD = `
  const { parentPort, workerData } = require('node:worker_threads');
  const { compareSync } = require(workerData);
  parentPort.on('message', ([password, hash]) => parentPort.postMessage(compareSync(password, hash)));`;

/**
 * Checks passwords one at a time on another thread: even bcryptjs's asynchronous calls hold the event loop for 100 ms
 * at a stretch. The thread lives only while there is work, so an idle server pays nothing for it.
 */
export class Bcrypt {
  #worker: Worker | undefined;
  #last: Promise<unknown> = Promise.resolve();
  #waiting = 0;

  matches(password: string, hash: string): Promise<boolean> {
    if (this.#waiting >= MAX_WAITING) {
      const message = 'Too many passwords are waiting to be checked. Try again shortly.';
      return Promise.reject(new Problem('unavailable', message, { retryAfterSeconds: 5 }));
    }
    this.#waiting++;
    const result = this.#last.then(() => this.#ask(password, hash));
    this.#last = result.catch(() => this.#stop()).finally(() => --this.#waiting === 0 && this.#stop());
    return result;
  }

  async #ask(password: string, hash: string): Promise<boolean> {
    this.#worker ??= new Worker(THREAD, {
      eval: true,
      execArgv: [],
      workerData: libraryPath('bcryptjs'),
    });
    this.#worker.postMessage([password, hash]);
    const [matches] = await once(this.#worker, 'message');
    return matches === true;
  }

  #stop(): void {
    void this.#worker?.terminate();
    this.#worker = undefined;
  }
}
