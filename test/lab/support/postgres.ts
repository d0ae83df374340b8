import { postgres } from '../../../bench/postgres.ts';

/** Gives a project's tests a server. */
export default async function setup(project) {
  const server = await postgres();
  await server.create();
  project.provide('postgres', server.url);
  return server.remove;
}
