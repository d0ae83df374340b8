# shellcheck shell=sh disable=SC2154
# What both scripts start with. The server puts its variables, in capitals and quoted, above this line.

PATH=$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/sbin
umask 022

say() { printf 'rackwake: %s\n' "$*" >&2; }

has() { command -v "$1" >/dev/null 2>&1; }

has_management_vrf() { ip -d link show mgmt 2>/dev/null | grep -qw vrf; }

# web PATH [CURL OPTION...]
web() {
  url=$SERVER$1
  shift
  set -- curl -fsS --noproxy '*' --connect-timeout 5 --max-time 30 "$@" "$url"
  if has_management_vrf; then ip vrf exec mgmt "$@"; else "$@"; fi
}

# Over SSH there is no server to tell: it reads the output.
report() {
  say "$*"
  [ -n "$SERVER" ] || return 0
  for pause in 1 2 4 8 0; do
    printf 'installstatus %s\n' "$*" | web /ztp/status -o /dev/null --data-binary @- && return 0
    sleep $pause
  done
  return 1
}
