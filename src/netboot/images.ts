import type { FastifyInstance } from 'fastify';
import type { Services } from '../provisioning/services.ts';
import type { Traffic } from './traffic.ts';

export function addImageRoutes(_app: FastifyInstance, _services: Services, _traffic: Traffic): void {}
