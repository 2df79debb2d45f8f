schema: 1
description: Calico's eBPF dataplane
components: [bpf-host, calico]
modules:
  require:
    - {name: cls_bpf, reason: &hooks "Calico attaches its BPF programs to tc hooks"}
    - {name: sch_ingress, reason: *hooks}
    - {name: vxlan, reason: &nodeports "Calico's BPF dataplane forwards NodePort traffic between nodes as VXLAN"}
firewall:
  allow:
    - {protocol: udp, ports: [4789], from: nodes, reason: *nodeports}
  interfaces:
    - {name: bpfin.cali, reason: &loop "Calico's BPF dataplane passes the host's Service traffic through this pair"}
    - {name: bpfout.cali, reason: *loop}
