/** From IF-MIB, BRIDGE-MIB (RFC 4188), Q-BRIDGE-MIB (RFC 4363), LLDP-MIB and two of Cisco's. */
export const OID = {
  lldpLocPortEntry: '1.0.8802.1.1.2.1.3.7.1',
  lldpRemEntry: '1.0.8802.1.1.2.1.4.1.1',
  ifDescr: '1.3.6.1.2.1.2.2.1.2',
  dot1dBasePortIfIndex: '1.3.6.1.2.1.17.1.4.1.2',
  dot1dTpFdbPort: '1.3.6.1.2.1.17.4.3.1.2',
  dot1dTpFdbStatus: '1.3.6.1.2.1.17.4.3.1.3',
  dot1qTpFdbPort: '1.3.6.1.2.1.17.7.1.2.2.1.2',
  dot1qTpFdbStatus: '1.3.6.1.2.1.17.7.1.2.2.1.3',
  dot1qVlanFdbId: '1.3.6.1.2.1.17.7.1.4.2.1.3',
  ifName: '1.3.6.1.2.1.31.1.1.1.1',
  vlanTrunkPortNativeVlan: '1.3.6.1.4.1.9.9.46.1.6.1.1.5',
  vmVlan: '1.3.6.1.4.1.9.9.68.1.2.2.1.2',
} as const;

/** Of an entry in either forwarding table: it has aged out, or is the switch's own address. */
export const FDB_STATUS = { invalid: 2, self: 4 } as const;

/** Columns of the LLDP tables, and the subtypes that say that an ID is a MAC. */
export const LLDP = {
  localId: 3,
  localDescription: 4,
  chassis: { subtype: 4, id: 5, mac: 4 },
  port: { subtype: 6, id: 7, mac: 3 },
  systemName: 9,
} as const;
