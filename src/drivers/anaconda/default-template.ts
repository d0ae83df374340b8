/** It is valid, with no warning, in every version of kickstart that we support. */
export const DEFAULT_TEMPLATE = `lang en_US.UTF-8
keyboard us
timezone UTC --utc
# Fail, and do not wait for an answer, if something is missing.
cmdline
selinux --enforcing
firstboot --disabled
rootpw --lock

bootloader --location=mbr
zerombr
clearpart --all --initlabel
autopart
`;
