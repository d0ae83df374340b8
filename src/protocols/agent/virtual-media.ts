/** What a node's virtual CD hands our agent, beyond the kernel parameters that ironic-python-agent knows. */

/** The node's `network_data`, in the ramdisk. */
export const NETWORK_DATA = '/network_data.json';

/** The kernel parameter that names a node that has no port to be found by. */
export const NODE_PARAM = 'rackwake-node';
