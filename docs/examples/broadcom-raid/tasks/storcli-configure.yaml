description: Replaces every volume on a Broadcom controller
prerequisites: [raid-install-tools]
params: [storcli-volumes]
outputs: [raid-current-config, raid-skip-config]
destroys_data: true
timeout: 600
script: |
  # It fails where there is nothing to delete. If a volume stays, so that its drives are taken, the next command fails.
  storcli64 /c0/vall delete force || true
  set -f
  echo "$RS_STORCLI_VOLUMES" | while read -r volume; do
    [ -z "$volume" ] || storcli64 /c0 add vd $volume
  done
  storcli64 /c0 show all J >outputs/raid-current-config
  # Only now, so that a run that failed is tried again and one that worked never is.
  echo true >outputs/raid-skip-config
