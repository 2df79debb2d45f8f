schema: 1
description: Cilium, over VXLAN or Geneve or routed natively
components: [cni-host, bpf-host]
cni: {name: cilium, chains_with: [aws-vpc-cni]}
modules:
  require:
    - {name: cls_bpf, reason: &hooks "Cilium attaches its BPF programs to tc hooks"}
    - {name: sch_ingress, reason: *hooks}
    - {name: algif_hash, reason: "Cilium's BPF loader hashes through it"}
    - {name: vxlan, reason: &tunnel "Cilium's tunnel between nodes"}
    - {name: geneve, reason: *tunnel}
    - {name: ip_set_hash_ip, reason: &masquerading "Cilium's default masquerading uses it"}
    - {name: xt_set, reason: *masquerading}
    - {name: xt_TPROXY, reason: &proxy "Cilium's L7 and DNS policies redirect to its proxy with it"}
    - {name: xt_CT, reason: *proxy}
    - {name: xt_socket, reason: *proxy}
    - {name: sch_fq, reason: "Cilium's bandwidth manager uses it"}
sysctls:
  net.ipv4.conf.all.rp_filter: {value: 0, reason: &rp_filter "else the kernel drops packets that Cilium has redirected"}
  net.ipv4.conf.lxc*.rp_filter: {value: 0, reason: *rp_filter}
  net.ipv4.conf.cilium_*.rp_filter: {value: 0, reason: *rp_filter}
firewall:
  allow:
    - {protocol: udp, ports: [6081, 8472], from: nodes, reason: "Cilium's pod traffic between nodes, as Geneve or VXLAN"}
    - {protocol: tcp, ports: [4240], from: nodes, reason: &health "Cilium's health checks between nodes"}
    - {protocol: icmp, from: nodes, reason: *health}
    - {protocol: tcp, ports: [4244-4245], from: [nodes, pods], reason: "Hubble and its relay"}
    - {protocol: tcp, ports: [4250], from: nodes, reason: "Cilium's mutual authentication"}
    - {protocol: tcp, ports: [9962-9964], from: [nodes, pods], reason: "Cilium's metrics"}
    - {protocol: tcp, ports: [9965], from: [nodes, pods], reason: "Hubble's metrics"}
  interfaces:
    - {name: "lxc*", reason: "Cilium's pods reach their node through these"}
    - {name: "cilium_*", reason: "Cilium's own devices and tunnels"}
  marks:
    - {value: 0x200/0xf00, reason: "Cilium hands L7 and DNS traffic to its proxy with this mark, on any port"}
files:
  - path: /etc/NetworkManager/conf.d/imagebake-cilium.conf
    if_exists: /usr/sbin/NetworkManager
    reason: "NetworkManager would take over Cilium's interfaces and remove their routes"
    content: |
      [device-imagebake-cilium]
      match-device=interface-name:lxc*;interface-name:cilium_*
      managed=0
  - path: /etc/systemd/network/05-imagebake-cilium.network
    if_exists: /usr/lib/systemd/systemd-networkd
    reason: "networkd would configure Cilium's interfaces"
    content: |
      [Match]
      Name=lxc* cilium_*

      [Link]
      Unmanaged=yes
