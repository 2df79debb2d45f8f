schema: 1
description: Calico for policy only; its networking variants require it
components: [cni-host]
cni: {name: calico, chains_with: [flannel, aws-vpc-cni]}
modules:
  require:
    - {name: xt_set, reason: &sets "Felix matches endpoints through ipsets"}
    - {name: ip_set_hash_ip, reason: *sets}
    - {name: ip_set_hash_net, reason: *sets}
    - {name: xt_multiport, reason: &rules "Felix writes policy rules with it"}
    - {name: xt_sctp, reason: *rules}
    - {name: xt_ipvs, reason: *rules}
    - {name: xt_LOG, reason: *rules}
    - {name: ipt_rpfilter, reason: &spoofing "Felix stops pods from spoofing addresses with it"}
    - {name: ip6t_rpfilter, reason: *spoofing}
firewall:
  allow:
    - {protocol: tcp, ports: [5473], from: nodes, reason: "Typha, from which Felix gets its updates"}
  interfaces:
    - {name: "cali*", reason: "Calico's pods reach their node through these"}
files:
  - path: /etc/NetworkManager/conf.d/imagebake-calico.conf
    if_exists: /usr/sbin/NetworkManager
    reason: "NetworkManager would take over Calico's interfaces and remove their routes"
    content: |
      [device-imagebake-calico]
      match-device=interface-name:cali*;interface-name:tunl*;interface-name:vxlan.calico;interface-name:vxlan-v6.calico;interface-name:wireguard.cali;interface-name:wg-v6.cali;interface-name:bpfin.cali;interface-name:bpfout.cali
      managed=0
  - path: /etc/systemd/network/05-imagebake-calico.network
    if_exists: /usr/lib/systemd/systemd-networkd
    reason: "networkd would configure Calico's interfaces"
    content: |
      [Match]
      Name=cali* tunl* vxlan.calico vxlan-v6.calico wireguard.cali wg-v6.cali bpfin.cali bpfout.cali

      [Link]
      Unmanaged=yes
