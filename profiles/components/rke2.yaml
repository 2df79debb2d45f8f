schema: 1
description: RKE2 servers and agents, with Canal, which is Flannel under Calico's policy
components: [rancher-host, flannel, calico]
firewall:
  allow:
    - {protocol: tcp, ports: [9345], from: nodes, reason: "RKE2's supervisor, by which nodes join"}
    - {protocol: tcp, ports: [9345], from: balancers, reason: "health checks of the supervisor's load balancer"}
    - {protocol: tcp, ports: [2381], from: nodes, reason: "etcd's metrics"}
    - {protocol: tcp, ports: [9099], from: nodes, reason: "Canal's health checks"}
hazards:
  - name: no-iptables
    check: programs
    when: {missing: /usr/sbin/iptables}
    reason: "a pod with a hostPort, such as RKE2's ingress, never starts and uses up the node's addresses"
    remedy: "packages: [iptables-nft] on EL, or packages: [iptables] on Ubuntu"
