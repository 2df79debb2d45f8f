schema: 1
description: Debian 13
applies_to:
  ID: [debian]
  VERSION_ID: ["13"]
components: [kops, control-plane, gce, calico-bgp, calico, cni-host]
cni:
  - {name: calico, chains_with: [flannel, aws-vpc-cni]}
  - {name: calico, chains_with: []}
modules:
  load:
    - {name: nf_tables, reason: "kube-proxy, the CNI and the host ruleset all write nftables rules"}
    - {name: nf_conntrack, reason: "else kube-proxy dies with 'nf_conntrack_max: no such file or directory'"}
    - {name: ip_set, reason: "else Calico's Felix panics with 'ipset ... Kernel error received: Invalid argument'"}
    - {name: br_netfilter, reason: "else bridged pods miss Services, and Flannel does not start"}
    - {name: overlay, reason: the container runtime stacks image layers with it}
  require:
    - {name: nf_nat, reason: kube-proxy needs it in every mode}
    - {name: nf_conntrack_netlink, reason: kube-proxy needs it in every mode}
    - {name: nft_chain_nat, reason: kube-proxy needs it in every mode}
    - {name: nft_ct, reason: kube-proxy needs it in nftables mode}
    - {name: nft_nat, reason: kube-proxy needs it in nftables mode}
    - {name: nft_masq, reason: kube-proxy needs it in nftables mode}
    - {name: nft_numgen, reason: kube-proxy needs it in nftables mode}
    - {name: nft_reject_ipv4, reason: kube-proxy needs it in nftables mode}
    - {name: nft_reject_ipv6, reason: kube-proxy needs it in nftables mode}
    - {name: nft_fib_ipv4, reason: kube-proxy needs it in nftables mode}
    - {name: nft_fib_ipv6, reason: kube-proxy needs it in nftables mode}
    - {name: nft_compat, reason: else kube-proxy fails with 'Extension conntrack revision 0 not supported' or the like}
    - {name: xt_conntrack, reason: else kube-proxy fails with 'Extension conntrack revision 0 not supported' or the like}
    - {name: xt_comment, reason: else kube-proxy fails with 'Extension conntrack revision 0 not supported' or the like}
    - {name: xt_nat, reason: else kube-proxy fails with 'Extension conntrack revision 0 not supported' or the like}
    - {name: xt_addrtype, reason: else kube-proxy fails with 'Extension conntrack revision 0 not supported' or the like}
    - {name: xt_MASQUERADE, reason: else kube-proxy fails with 'Extension conntrack revision 0 not supported' or the like}
    - {name: xt_mark, reason: else kube-proxy fails with 'Extension conntrack revision 0 not supported' or the like}
    - {name: xt_statistic, reason: else kube-proxy fails with 'Extension conntrack revision 0 not supported' or the like}
    - {name: xt_recent, reason: else kube-proxy fails with 'Extension conntrack revision 0 not supported' or the like}
    - {name: xt_tcpudp, reason: else kube-proxy fails with 'Extension conntrack revision 0 not supported' or the like}
    - {name: ipt_REJECT, reason: else kube-proxy fails with 'Extension conntrack revision 0 not supported' or the like}
    - {name: ip6t_REJECT, reason: else kube-proxy fails with 'Extension conntrack revision 0 not supported' or the like}
    - {name: veth, reason: every pod is attached through a veth pair}
    - {name: xt_set, reason: Felix matches endpoints through ipsets}
    - {name: ip_set_hash_ip, reason: Felix matches endpoints through ipsets}
    - {name: ip_set_hash_net, reason: Felix matches endpoints through ipsets}
    - {name: xt_multiport, reason: Felix writes policy rules with it}
    - {name: xt_sctp, reason: Felix writes policy rules with it}
    - {name: xt_ipvs, reason: Felix writes policy rules with it}
    - {name: xt_LOG, reason: Felix writes policy rules with it}
    - {name: ipt_rpfilter, reason: Felix stops pods from spoofing addresses with it}
    - {name: ip6t_rpfilter, reason: Felix stops pods from spoofing addresses with it}
    - {name: ipip, reason: Calico's tunl0 is an IP-in-IP tunnel}
sysctls:
  net.ipv4.ip_forward: {value: "1", reason: else pods cannot reach anything off their node}
  net.bridge.bridge-nf-call-iptables: {value: "1", reason: else bridged pods bypass Service rules}
  net.bridge.bridge-nf-call-ip6tables: {value: "1", reason: else bridged pods bypass Service rules}
packages:
  - {name: nftables, reason: the host ruleset and the verifier need nft}
units:
  mask:
    - {name: firewalld.service, reason: "it drops conntrack-invalid packets, so BGP hold timers expire"}
    - {name: ufw.service, reason: its default policy drops cluster traffic}
    - {name: nftables.service, reason: "its stop and reload flush every table, kube-proxy's too"}
  enable: []
files:
  - {path: /etc/systemd/networkd.conf.d/imagebake-cni.conf, content: "[Network]\nManageForeignRoutes=no\nManageForeignRoutingPolicyRules=no\n", if_exists: /usr/lib/systemd/systemd-networkd, reason: networkd would delete the CNI's routes and routing rules whenever it restarts}
  - {path: /etc/systemd/network/90-imagebake-cni.link, content: "[Match]\nDriver=veth vxlan geneve netkit\n\n[Link]\nMACAddressPolicy=none\n", reason: udev would change the MAC address of a new virtual interface after the CNI has noted it}
  - {path: /etc/NetworkManager/conf.d/imagebake-calico.conf, content: "[device-imagebake-calico]\nmatch-device=interface-name:cali*;interface-name:tunl*;interface-name:vxlan.calico;interface-name:vxlan-v6.calico;interface-name:wireguard.cali;interface-name:wg-v6.cali;interface-name:bpfin.cali;interface-name:bpfout.cali\nmanaged=0\n", if_exists: /usr/sbin/NetworkManager, reason: NetworkManager would take over Calico's interfaces and remove their routes}
  - {path: /etc/systemd/network/05-imagebake-calico.network, content: "[Match]\nName=cali* tunl* vxlan.calico vxlan-v6.calico wireguard.cali wg-v6.cali bpfin.cali bpfout.cali\n\n[Link]\nUnmanaged=yes\n", if_exists: /usr/lib/systemd/systemd-networkd, reason: networkd would configure Calico's interfaces}
firewall:
  mode: audit
  networks:
    admin: [0.0.0.0/0, "::/0"]
    clients: [0.0.0.0/0, "::/0"]
    gce_health: [35.191.0.0/16, 130.211.0.0/22, 209.85.152.0/22, 209.85.204.0/22, "2600:2d00:1:b029::/64", "2600:1901:8001::/48"]
    nodes: [10.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16, 100.64.0.0/10, "fc00::/7"]
    pods: [10.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16, 100.64.0.0/10, "fc00::/7"]
  allow:
    - {protocol: tcp, ports: ["22"], from: admin, reason: SSH}
    - {protocol: tcp, ports: ["10250"], from: nodes, reason: "kubelet: logs, exec and metrics"}
    - {protocol: tcp, ports: ["10250"], from: pods, reason: "kubelet: logs, exec and metrics"}
    - {protocol: tcp, ports: ["10256"], from: nodes, reason: "kube-proxy's health, for load balancers"}
    - {protocol: tcp, ports: ["10256"], from: clients, reason: "kube-proxy's health, for load balancers"}
    - {protocol: tcp, ports: [30000-32767], from: nodes, reason: NodePorts}
    - {protocol: tcp, ports: [30000-32767], from: pods, reason: NodePorts}
    - {protocol: tcp, ports: [30000-32767], from: clients, reason: NodePorts}
    - {protocol: udp, ports: [30000-32767], from: nodes, reason: NodePorts}
    - {protocol: udp, ports: [30000-32767], from: pods, reason: NodePorts}
    - {protocol: udp, ports: [30000-32767], from: clients, reason: NodePorts}
    - {protocol: tcp, ports: ["6443"], from: nodes, reason: the API server}
    - {protocol: tcp, ports: ["6443"], from: pods, reason: the API server}
    - {protocol: tcp, ports: ["6443"], from: admin, reason: the API server}
    - {protocol: tcp, ports: [2379-2380], from: nodes, reason: etcd's clients and peers}
    - {protocol: tcp, ports: ["10257", "10259"], from: nodes, reason: metrics of the controller manager and the scheduler}
    - {protocol: tcp, ports: ["10257", "10259"], from: pods, reason: metrics of the controller manager and the scheduler}
    - {protocol: tcp, ports: ["443"], from: nodes, reason: kops serves the API on 443}
    - {protocol: tcp, ports: ["443"], from: pods, reason: kops serves the API on 443}
    - {protocol: tcp, ports: ["443"], from: admin, reason: kops serves the API on 443}
    - {protocol: tcp, ports: [3987-3988], from: nodes, reason: "nodeup's challenge and kops-controller, by which nodes join"}
    - {protocol: tcp, ports: ["3990"], from: nodes, reason: the API server's health check}
    - {protocol: tcp, ports: [2380-2383, 4001-4004], from: nodes, reason: peers and clients of kops's etcd clusters}
    - {protocol: tcp, ports: [3991-3992, 3994-3997, 4005-4006], from: nodes, reason: etcd-manager}
    - {protocol: tcp, ports: ["3993", 3998-4000], from: nodes, reason: gossip DNS}
    - {protocol: udp, ports: ["3993", 3998-4000], from: nodes, reason: gossip DNS}
    - {protocol: tcp, ports: ["10256", 30000-32767], from: gce_health, reason: health checks of Google Cloud load balancers}
    - {protocol: tcp, ports: ["5473"], from: nodes, reason: "Typha, from which Felix gets its updates"}
    - {protocol: tcp, ports: ["179"], from: nodes, untracked_replies: true, reason: "BGP; else hold timers expire, also when conntrack forgets the session"}
    - {protocol: ipip, from: nodes, reason: "Calico's pod traffic between nodes, as IP-in-IP"}
  interfaces:
    - {name: cali*, reason: Calico's pods reach their node through these}
    - {name: tunl0, reason: Calico's IP-in-IP tunnel}
verifier:
  gate: []
