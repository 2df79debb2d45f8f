schema: 1
description: Flannel over VXLAN or its UDP backend
components: [cni-host]
cni: flannel
modules:
  require:
    - {name: vxlan, reason: "Flannel's tunnel between nodes"}
    - {name: bridge, reason: "Flannel attaches pods to the bridge cni0"}
firewall:
  allow:
    - {protocol: udp, ports: [8285, 8472], from: nodes, reason: "Flannel's pod traffic between nodes, as UDP or VXLAN"}
  interfaces:
    - {name: cni0, reason: "Flannel's pods reach their node through this bridge"}
    - {name: "flannel*", reason: "Flannel's tunnels"}
files:
  - path: /etc/NetworkManager/conf.d/imagebake-flannel.conf
    if_exists: /usr/sbin/NetworkManager
    reason: "NetworkManager would take over Flannel's interfaces and remove their routes"
    content: |
      [device-imagebake-flannel]
      match-device=interface-name:cni0;interface-name:flannel*
      managed=0
  - path: /etc/systemd/network/05-imagebake-flannel.network
    if_exists: /usr/lib/systemd/systemd-networkd
    reason: "networkd would configure Flannel's interfaces"
    content: |
      [Match]
      Name=cni0 flannel*

      [Link]
      Unmanaged=yes
