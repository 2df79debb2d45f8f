schema: 1
description: What every Kubernetes node needs, whatever its distribution
components: [hazards]

modules:
  load:
    - {name: nf_tables, reason: "kube-proxy, the CNI and the host ruleset all write nftables rules"}
    - {name: nf_conntrack, reason: "else kube-proxy dies with 'nf_conntrack_max: no such file or directory'"}
    - {name: ip_set, reason: "else Calico's Felix panics with 'ipset ... Kernel error received: Invalid argument'"}
    - {name: br_netfilter, reason: "else bridged pods miss Services, and Flannel does not start"}
    - {name: overlay, reason: "the container runtime stacks image layers with it"}
  require:
    - {name: nf_nat, reason: &both "kube-proxy needs it in every mode"}
    - {name: nf_conntrack_netlink, reason: *both}
    - {name: nft_chain_nat, reason: *both}
    - {name: nft_ct, reason: &nftables "kube-proxy needs it in nftables mode"}
    - {name: nft_nat, reason: *nftables}
    - {name: nft_masq, reason: *nftables}
    - {name: nft_numgen, reason: *nftables}
    - {name: nft_reject_ipv4, reason: *nftables}
    - {name: nft_reject_ipv6, reason: *nftables}
    - {name: nft_fib_ipv4, reason: *nftables}
    - {name: nft_fib_ipv6, reason: *nftables}
    - {name: nft_compat, reason: &iptables "else kube-proxy fails with 'Extension conntrack revision 0 not supported' or the like"}
    - {name: xt_conntrack, reason: *iptables}
    - {name: xt_comment, reason: *iptables}
    - {name: xt_nat, reason: *iptables}
    - {name: xt_addrtype, reason: *iptables}
    - {name: xt_MASQUERADE, reason: *iptables}
    - {name: xt_mark, reason: *iptables}
    - {name: xt_statistic, reason: *iptables}
    - {name: xt_recent, reason: *iptables}
    - {name: xt_tcpudp, reason: *iptables}
    - {name: ipt_REJECT, reason: *iptables}
    - {name: ip6t_REJECT, reason: *iptables}
    - {name: veth, reason: "every pod is attached through a veth pair"}

sysctls:
  net.ipv4.ip_forward: {value: 1, reason: "else pods cannot reach anything off their node"}
  net.bridge.bridge-nf-call-iptables: {value: 1, reason: &bridged "else bridged pods bypass Service rules"}
  net.bridge.bridge-nf-call-ip6tables: {value: 1, reason: *bridged}

packages:
  - {name: nftables, reason: "the host ruleset and the verifier need nft"}

units:
  mask:
    - {name: firewalld.service, reason: "it drops conntrack-invalid packets, so BGP hold timers expire"}
    - {name: ufw.service, reason: "its default policy drops cluster traffic"}
    - {name: nftables.service, reason: "its stop and reload flush every table, kube-proxy's too"}

verifier:
  needs_cloud:  # the machine of a boot test has no network and no cloud, so these may fail there
    - {name: "cloud-init*", reason: &metadata "it asks the cloud's metadata service"}
    - {name: cloud-config.service, reason: *metadata}
    - {name: cloud-final.service, reason: *metadata}
    - {name: nm-cloud-setup.service, reason: *metadata}
    - {name: "ec2-instance-connect*", reason: *metadata}
    - {name: "google-*", reason: *metadata}
    - {name: "gce-*", reason: *metadata}
    - {name: "*amazon-ssm-agent*", reason: &agent "it is the agent of a cloud"}
    - {name: hibinit-agent.service, reason: *agent}
    - {name: waagent.service, reason: *agent}
    - {name: walinuxagent.service, reason: *agent}
    - {name: choose_repo.service, reason: &vendor "it calls its vendor's servers"}
    - {name: "insights-client*", reason: *vendor}
    - {name: dnf-makecache.service, reason: *vendor}
    - {name: pollinate.service, reason: *vendor}
    - {name: ua-auto-attach.service, reason: *vendor}
    - {name: "*-wait-online*", reason: "it waits for a network"}

firewall:
  networks:
    nodes: &private [10.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16, 100.64.0.0/10, "fc00::/7"]
    pods: *private
    admin: [anywhere]
    clients: [anywhere]
    balancers: []  # a cloud's component fills it
  allow:
    - {protocol: tcp, ports: [22], from: admin, reason: "SSH"}
    - {protocol: tcp, ports: [10250], from: [nodes, pods], reason: "kubelet: logs, exec and metrics"}
    - {protocol: tcp, ports: [10256], from: [nodes, clients], reason: "kube-proxy's health, for load balancers"}
    - {protocol: tcp, ports: [30000-32767], from: [nodes, pods, clients], reason: "NodePorts"}
    - {protocol: udp, ports: [30000-32767], from: [nodes, pods, clients], reason: "NodePorts"}
