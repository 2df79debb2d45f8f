schema: 1
description: Calico over VXLAN
components: [calico]
cni: calico
modules:
  require:
    - {name: vxlan, reason: "Calico's tunnel between nodes"}
firewall:
  allow:
    - {protocol: udp, ports: [4789], from: nodes, reason: "Calico's pod traffic between nodes, as VXLAN"}
  interfaces:
    - {name: vxlan.calico, reason: &tunnel "Calico's VXLAN tunnel"}
    - {name: vxlan-v6.calico, reason: *tunnel}
