import { NamePublisher } from '../../networking/dns-updates.ts';
import type { Services } from '../services.ts';
import type { PeriodicJob } from './rounds.ts';

/** One conductor does this for the whole cluster: the first by name. Two at once would only repeat each other. */
export function namePublishing({ store, settings, cluster }: Services): PeriodicJob {
  const publisher = new NamePublisher(store, settings);
  return {
    name: 'DNS updates',
    seconds: settings.dns.update_server === undefined ? 0 : settings.dns.update_interval,
    async round(signal): Promise<void> {
      const [first] = cluster.members.toSorted((a, b) => (a.hostname < b.hostname ? -1 : 1));
      if (cluster.isSelf(first)) await publisher.publish(signal);
      else publisher.forget();
    },
  };
}
