# `rackwake apply -f site.yaml`. For completion in an editor: `rackwake export --schema > site.schema.json`.
switches:
  - name: leaf[1-2]
    address: 192.0.2.[11-12]
    snmp: { version: 2c, community: { from_env: SNMP_COMMUNITY } }

networks:
  zones: [east]
  networks:
    storage:
      zones:
        east: { vlan: 120, ipv4: { subnet: 203.0.113.0/24, range: 203.0.113.10-203.0.113.250 } }
  roles:
    storage: { networks: [storage] }

profiles:
  - name: quiet-boot
    params:
      bios-target-configuration: { QuietBoot: true }

defaults:
  bmc_username: admin
  bmc_password: { from_env: BMC_PASSWORD }
  resource_class: general

nodes:
  # Forty machines, each known by its cable.
  - name: r1-n[01-40]
    bmc_address: https://198.51.100.[101-140]
    switch: leaf1
    switch_port: swp[1-40]
    traits: [CUSTOM_SSD]
    profiles: [quiet-boot]

  # One that is known by its MAC, with Ironic's own fields.
  - name: db1
    driver: ipmi
    bmc_address: 198.51.100.21
    ports: ["52:54:00:12:34:56"]
    properties: { root_device: { serial: S3Z9NB0K } }
    image: { url: "https://images.example.org/debian.qcow2", checksum: "https://images.example.org/SHA256SUMS" }
