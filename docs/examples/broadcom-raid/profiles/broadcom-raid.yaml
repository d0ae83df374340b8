description: RAID through storcli, which hardware-tools must name
params:
  raid-configure-tasks: [storcli-configure]
  raid-inventory-tasks: [tool-runner]
  tool-runner-commands:
    raid-inventory:
      - command: [storcli64, /call, show, all, J]
        output: raid-current-config
