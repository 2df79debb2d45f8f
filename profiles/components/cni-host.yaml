schema: 1
description: Keeps systemd-networkd and udev away from what a CNI sets up; every CNI requires it
files:
  - path: /etc/systemd/networkd.conf.d/imagebake-cni.conf
    if_exists: /usr/lib/systemd/systemd-networkd
    reason: "networkd would delete the CNI's routes and routing rules whenever it restarts"
    content: |
      [Network]
      ManageForeignRoutes=no
      ManageForeignRoutingPolicyRules=no
  - path: /etc/systemd/network/90-imagebake-cni.link
    reason: "udev would change the MAC address of a new virtual interface after the CNI has noted it"
    content: |
      [Match]
      Driver=veth vxlan geneve netkit

      [Link]
      MACAddressPolicy=none
