# shellcheck shell=sh disable=SC2154
# Configures one switch. Each stage is a pair: `has_STAGE` looks, and `make_STAGE` mends.
#
#   (no option)  Does nothing if it has succeeded with the same settings, so that later changes by hand stay.
#   --force      Mends every stage that differs.
#   --check      Only names those stages.

STATE=/var/lib/rackwake
INTERFACES=/etc/network/interfaces
MANAGEMENT=eth0
SOURCES=/etc/apt/sources.list.d/rackwake.list
AUTHORIZED=/root/.ssh/authorized_keys
SNMPD=/etc/snmp/snmpd.conf

is_sonic() { [ -e /etc/sonic ]; }

holds() { printf '%s\n' "$2" | cmp -s - "$1"; }

# put FILE TEXT: after a power cut the file is the old one or the new one.
put() {
  [ ! -e "$1" ] || cp -p "$1" "$1.rackwake"
  printf '%s\n' "$2" >"$1.rackwake"
  sync "$1.rackwake"
  mv "$1.rackwake" "$1"
}

has_repositories() { [ -z "$REPOSITORIES" ] || holds $SOURCES "$REPOSITORIES"; }
make_repositories() { put $SOURCES "$REPOSITORIES"; }

has_hostname() { [ "$(hostname)" = "$NAME" ]; }
make_hostname() {
  if is_sonic; then
    config hostname "$NAME"
    config save -y
    return
  fi
  put /etc/hosts "$(grep -v '^127\.0\.1\.1[[:space:]]' /etc/hosts; printf '127.0.1.1 %s' "$NAME")"
  put /etc/hostname "$NAME"
  hostname "$NAME"
}

# Only public keys, and no password for root: nothing that a compute node can fetch lets it in.
wanted_keys() {
  sed '/^# Begin Rackwake$/,/^# End Rackwake$/d' $AUTHORIZED 2>/dev/null | awk 1
  printf '# Begin Rackwake\n%s\n# End Rackwake\n' "$KEYS"
}
# The password stays where it is the server's only way in.
root_login_is_set() {
  [ -n "$KEEP_ROOT_PASSWORD" ] || sshd -T 2>/dev/null | grep -Eq '^permitrootlogin (without|prohibit)-password'
}
has_keys() { [ -z "$KEYS" ] || { holds $AUTHORIZED "$(wanted_keys)" && root_login_is_set; }; }
make_keys() {
  (umask 077 && mkdir -p "${AUTHORIZED%/*}" && put $AUTHORIZED "$(wanted_keys)")
  root_login_is_set && return
  # sshd takes the first value that it reads.
  put /etc/ssh/sshd_config "$(echo 'PermitRootLogin prohibit-password'; sed '1{/^PermitRootLogin /d;}' /etc/ssh/sshd_config)"
  systemctl try-reload-or-restart 'ssh.service' 'ssh@*.service'
}

all_interfaces() { cat $INTERFACES $INTERFACES.d/* 2>/dev/null; }

data_ports() {
  for port in /sys/class/net/swp*; do
    [ ! -e "$port" ] || echo "${port##*/}"
  done | grep -E '^swp[0-9]+(s[0-9]+)?$' | sort -V
}

# A switch on which anyone has set up a bridge or a data port has been given a design of its own.
has_bridge() {
  [ -z "$BRIDGE" ] || is_sonic || [ -z "$(data_ports)" ] ||
    all_interfaces | grep -Eq '^[[:space:]]*(iface[[:space:]]+swp|bridge[-_]ports)'
}
make_bridge() {
  change_interfaces $INTERFACES "$(
    cat $INTERFACES
    for port in $(data_ports); do printf '\nauto %s\niface %s\n' "$port" "$port"; done
    printf '\nauto %s\niface %s\n    bridge-vlan-aware yes\n    bridge-stp on\n' "$BRIDGE" "$BRIDGE"
    printf '    bridge-ports %s\n' "$(data_ports | xargs)"
  )"
}

# change_interfaces FILE TEXT: goes back if that fails, or cuts the switch off from the server.
change_interfaces() {
  before=$(cat "$1")
  put "$1" "$2"
  ifreload -a && { [ -z "$SERVER" ] || web / -o /dev/null --retry 5 --retry-connrefused --retry-delay 2; } && return
  put "$1" "$before"
  ifreload -a
  echo "The switch could not use its new $1, or then lost the server, so it has gone back to the old one."
  return 1
}

management_file() { grep -El "^[[:space:]]*iface[[:space:]]+$MANAGEMENT([[:space:]]|\$)" $INTERFACES $INTERFACES.d/* 2>/dev/null | head -n 1; }

# The stanza keeps its other lines, such as its VRF.
wanted_management() {
  awk -v port=$MANAGEMENT -v address="$ADDRESS/$PREFIX" -v gateway="$GATEWAY" '
    $1 ~ /^(iface|auto|source|mapping|allow-.*)$/ { ours = $1 == "iface" && $2 == port && $3 != "inet6" }
    ours && $1 == "iface" {
      print "iface " port " inet static"
      if (!done++) { print "    address " address; if (gateway) print "    gateway " gateway }
      next
    }
    ours && $1 ~ /^(address|netmask|gateway)$/ && $2 !~ /:/ { next }
    { print }' "$1"
}

has_address() {
  [ -z "$ADDRESS" ] && return
  # A switch that is managed in band has it on a VLAN, and would be lost if its management port had it too.
  ip -4 -o address show | grep -F " $ADDRESS/" | grep -qvw $MANAGEMENT && return
  ip -4 -o address show dev $MANAGEMENT | grep -F " $ADDRESS/$PREFIX " | grep -qvw dynamic || return
  is_sonic || all_interfaces | grep -Eq "^[[:space:]]*address[[:space:]]+$ADDRESS(/|\$)"
}
make_address() {
  if is_sonic; then
    # shellcheck disable=SC2086
    config interface ip add $MANAGEMENT "$ADDRESS/$PREFIX" $GATEWAY
    config save -y
    return
  fi
  file=$(management_file)
  [ -n "$file" ] || { echo "$INTERFACES does not name $MANAGEMENT."; return 1; }
  change_interfaces "$file" "$(wanted_management "$file")"
}

# snmpd starts with nobody let in. The server fills the access file over SSH.
wanted_snmpd() {
  grep -Eiv '^[[:space:]]*(agentaddress|r[ow]community6?[[:space:]]+(public|private)([[:space:]]|$)|includeFile .*/rackwake-)' $SNMPD
  if has_management_vrf && [ -n "$ADDRESS" ]; then echo "agentaddress $ADDRESS@mgmt"; else echo 'agentaddress udp:161'; fi
  echo 'includeFile /etc/snmp/rackwake-access.conf'
}
has_snmpd() {
  is_sonic && return
  holds $SNMPD "$(wanted_snmpd 2>/dev/null)" && [ -e /etc/snmp/rackwake-access.conf ] &&
    systemctl -q is-enabled snmpd && systemctl -q is-active snmpd
}
make_snmpd() {
  has snmpd || { apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq snmpd; }
  (umask 077 && touch /etc/snmp/rackwake-access.conf)
  put $SNMPD "$(wanted_snmpd)"
  systemctl -q enable snmpd
  systemctl restart snmpd
}

# A step of the chain is done once it has succeeded as it now reads.
has_step() { holds "$STATE/steps/$1" "$2"; }
make_step() {
  printf '%s' "$2" | base64 -d >$STATE/step
  chmod 700 $STATE/step
  RACKWAKE_SWITCH=$NAME RACKWAKE_ADDRESS=$ADDRESS $STATE/step
  put "$STATE/steps/$1" "$2"
}

# stage NAME [ARGUMENT...]
stage() {
  kind=$1
  shift
  "has_$kind" "$@" && return
  title="$kind${1:+ $1}"
  echo "$title"
  [ "$MODE" = --check ] && return
  report "stage $title"
  # Not in a condition, where the shell would ignore -e.
  (set -e; "make_$kind" "$@") >$STATE/stage.log 2>&1
  status=$?
  [ $status = 0 ] && return
  report "failed $title, with status $status: $(tail -n 2 $STATE/stage.log | tr -c ' -~' ' ' | cut -c 1-300)"
  exit 1
}

main() {
  MODE=${1-}
  # A new address ends the SSH session that may be running this.
  trap '' HUP PIPE
  if [ "$MODE" != --check ]; then
    mkdir -p $STATE/steps
    if [ -z "$MODE" ] && holds $STATE/configured "$DIGEST"; then
      report configured
      return
    fi
  fi
  # Where another server gives the addresses, the planned one is on the network that the switch is on now.
  if [ -z "$PREFIX" ]; then
    PREFIX=$(ip -4 -o address show dev $MANAGEMENT | sed -n 's|.* inet [0-9.]*/\([0-9]*\) .*|\1|p' | head -n 1)
    GATEWAY=$(ip -4 route show table all dev $MANAGEMENT | awk '$1 == "default" && $2 == "via" { print $3; exit }')
  fi

  for each in repositories hostname keys bridge address snmpd; do stage $each; done
  for each in $CHAIN; do stage step "${each%%:*}" "${each#*:}"; done
  [ "$MODE" = --check ] && return
  put $STATE/configured "$DIGEST"
  report configured
}

main "$@" </dev/null
