schema: 1
description: OVN-Kubernetes, with the ports that OpenShift lists for it
components: [cni-host]
cni: ovn-kubernetes
modules:
  load:
    - {name: openvswitch, reason: "OVN's datapath"}
  require:
    - {name: geneve, reason: &tunnel "OVN's tunnel between nodes"}
    - {name: vport_geneve, reason: *tunnel}
    - {name: xt_CT, reason: "OVN-Kubernetes keeps its tunnel out of conntrack with it"}
firewall:
  allow:
    - {protocol: udp, ports: [6081], from: nodes, reason: "OVN's pod traffic between nodes, as Geneve"}
    - {protocol: icmp, from: nodes, reason: "reachability tests between nodes"}
    - {protocol: tcp, ports: [9000-9999], from: nodes, reason: &host "host services, among them the health check of egress IPs on 9107"}
    - {protocol: udp, ports: [9000-9999], from: nodes, reason: *host}
    - {protocol: tcp, ports: [1936, 10250-10259], from: nodes, reason: "router metrics, and the ports that Kubernetes reserves"}
    - {protocol: tcp, ports: [22623], from: nodes, reason: "the machine config server"}
  interfaces:
    - {name: "ovn-k8s-mp*", reason: "OVN's pods reach their node through its management port"}
files:
  - path: /etc/NetworkManager/conf.d/imagebake-ovn.conf
    if_exists: /usr/sbin/NetworkManager
    reason: "NetworkManager would take over OVN's interfaces and remove their routes"
    content: |
      [device-imagebake-ovn]
      match-device=interface-name:ovn-k8s-*;interface-name:genev_sys_*;interface-name:ovs-system;interface-name:br-int
      managed=0
  - path: /etc/systemd/network/05-imagebake-ovn.network
    if_exists: /usr/lib/systemd/systemd-networkd
    reason: "networkd would configure OVN's interfaces"
    content: |
      [Match]
      Name=ovn-k8s-* genev_sys_* ovs-system br-int

      [Link]
      Unmanaged=yes
