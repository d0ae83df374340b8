# shellcheck shell=sh disable=SC2154
# Asks the server which switch this is, then fetches that switch's own script and runs it.
# With --install it also installs itself as a systemd unit, to do so at every boot.

INSTALLED=/usr/local/sbin/rackwake-ztp
UNIT=/etc/systemd/system/rackwake-ztp.service

# fact TLV-CODE DMI-FILE: from the ONIE EEPROM, or else from the firmware.
fact() {
  value=$(decode-syseeprom 2>/dev/null | sed -n "s/^[A-Za-z ]* $1  *[0-9][0-9]* //p" | head -n 1)
  [ -n "$value" ] || value=$(cat "/sys/class/dmi/id/$2" 2>/dev/null)
  printf '%s' "$value" | tr -cd ' -~' | cut -c 1-100 | sed 's/&/\&amp;/g; s/</\&lt;/g; s/>/\&gt;/g'
}

findme() {
  printf '<xcatrequest><command>findme</command><nodetype>switch</nodetype>'
  printf '<arch>%s</arch><mtm>%s</mtm>' "$(uname -m)" "$(fact 0x21 product_name)"
  printf '<serial>%s</serial></xcatrequest>\n' "$(fact 0x23 product_serial)"
}

is_matched() {
  word=$(findme | web /ztp/findme --data-binary @-)
  polls=0
  while [ "$word" = processing ] && [ $((polls += 1)) -le 120 ]; do
    sleep 1
    word=$(web /ztp/findme)
  done
  [ "$word" = restart ]
}

install_unit() {
  [ "$0" = $INSTALLED ] && return 0
  mkdir -p "${INSTALLED%/*}"
  web /ztp/script -o "$work/script" || return 1
  cmp -s "$work/script" $INSTALLED || install -m 755 "$work/script" $INSTALLED
  cat >"$work/unit" <<UNIT
[Unit]
Description=Have Rackwake configure this switch
After=networking.service network-online.target ztp.service
[Service]
Type=oneshot
ExecStart=$INSTALLED
# What a stage starts, such as a DHCP client, outlives the script.
KillMode=process
[Install]
WantedBy=multi-user.target
UNIT
  cmp -s "$work/unit" $UNIT || { cp "$work/unit" $UNIT && systemctl enable -q rackwake-ztp.service; }
}

give_up() {
  # Cumulus runs ZTP again at the next boot. A switch that has been configured must not.
  [ -e /var/lib/rackwake/configured ] || [ -e /etc/sonic ] || ! has ztp || ztp -R
  exit 1
}

main() {
  work=$(mktemp -d) || exit 1
  trap 'rm -rf "$work"' EXIT
  if [ "${1-}" = --install ] || [ -n "$INSTALL_UNIT" ]; then install_unit || say 'could not install the unit'; fi

  attempt=1
  until is_matched; do
    say "not matched in attempt $attempt of $ATTEMPTS. See: rackwake discovery list"
    [ $((attempt += 1)) -le "$ATTEMPTS" ] || { report undiscovered; give_up; }
    sleep "$PAUSE"
  done
  web /ztp/configure --retry 3 -o "$work/configure" && sh "$work/configure" || give_up
}

main "$@" </dev/null
