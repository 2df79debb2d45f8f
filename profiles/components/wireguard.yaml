schema: 1
description: WireGuard between nodes, on the ports of Calico, Flannel and Cilium
modules:
  require:
    - {name: wireguard, reason: "it encrypts the traffic between nodes"}
firewall:
  allow:
    - {protocol: udp, ports: [51820-51821], from: nodes, reason: "WireGuard of Calico and Flannel, for IPv4 and IPv6"}
    - {protocol: udp, ports: [51871], from: nodes, reason: "WireGuard of Cilium"}
  interfaces:
    - {name: wireguard.cali, reason: &tunnel "Calico's WireGuard tunnel"}
    - {name: wg-v6.cali, reason: *tunnel}
hazards:
  - name: wireguard-under-fips
    check: kernel-arguments
    when: {argument: fips=1}
    reason: "in FIPS mode, EL's kernels refuse to load WireGuard"
    remedy: "encrypt with the component ipsec in its place"
