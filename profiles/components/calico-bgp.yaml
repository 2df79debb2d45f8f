schema: 1
description: Calico routed by BGP, with IP-in-IP
components: [calico]
cni: calico
modules:
  require:
    - {name: ipip, reason: "Calico's tunl0 is an IP-in-IP tunnel"}
firewall:
  allow:
    - protocol: tcp
      ports: [179]
      from: nodes
      untracked_replies: true
      reason: "BGP; else hold timers expire, also when conntrack forgets the session"
    - {protocol: ipip, from: nodes, reason: "Calico's pod traffic between nodes, as IP-in-IP"}
  interfaces:
    - {name: tunl0, reason: "Calico's IP-in-IP tunnel"}
