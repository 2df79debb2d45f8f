schema: 1
description: k3s servers and agents, with the Flannel and the network policy that k3s brings
components: [rancher-host, flannel]
modules:
  require:
    - {name: xt_set, reason: &policy "the network policy controller of k3s writes rules with it"}
    - {name: ip_set_hash_ip, reason: *policy}
    - {name: ip_set_hash_net, reason: *policy}
    - {name: xt_physdev, reason: *policy}
    - {name: xt_NFLOG, reason: *policy}
    - {name: xt_limit, reason: *policy}
    - {name: xt_multiport, reason: "the hostPorts of k3s's load balancer need it"}
