#!/usr/bin/env node
import { pathToFileURL } from 'node:url';
import { compiled } from './compile.js';

await import(pathToFileURL(`${await compiled()}/cli.mjs`).href);
