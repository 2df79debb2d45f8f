schema: 1
description: kube-proxy in IPVS mode
modules:
  load:
    - {name: ip_vs, reason: "kube-proxy balances Services with it in IPVS mode"}
    - {name: ip_vs_rr, reason: &scheduler "an IPVS scheduler that kube-proxy offers"}
    - {name: ip_vs_wrr, reason: *scheduler}
    - {name: ip_vs_sh, reason: *scheduler}
  require:
    - {name: dummy, reason: "kube-ipvs0, which holds the Service addresses, is a dummy interface"}
    - {name: xt_set, reason: &sets "in IPVS mode kube-proxy keeps its Services in ipsets"}
    - {name: ip_set_hash_ip, reason: *sets}
    - {name: ip_set_hash_ipport, reason: *sets}
    - {name: ip_set_hash_ipportip, reason: *sets}
    - {name: ip_set_hash_ipportnet, reason: *sets}
    - {name: ip_set_bitmap_port, reason: *sets}
sysctls:
  net.ipv4.vs.conntrack: {value: 1, reason: "else traffic that IPVS balances cannot be masqueraded"}
