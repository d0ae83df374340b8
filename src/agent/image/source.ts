/** The image that `write_image` is told to fetch. */
export { readImageInfo as imageFrom } from '../../protocols/agent/image-info.ts';
