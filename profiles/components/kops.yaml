schema: 1
description: What kops runs on its nodes and its control plane
components: [control-plane]
firewall:
  allow:
    - {protocol: tcp, ports: [443], from: [nodes, pods, admin], reason: "kops serves the API on 443"}
    - {protocol: tcp, ports: [3987-3988], from: nodes, reason: "nodeup's challenge and kops-controller, by which nodes join"}
    - {protocol: tcp, ports: [3990], from: nodes, reason: "the API server's health check"}
    - {protocol: tcp, ports: [443, 3988, 3990], from: balancers, reason: "health checks of kops's load balancers"}
    - {protocol: tcp, ports: [2380-2383, 4001-4004], from: nodes, reason: "peers and clients of kops's etcd clusters"}
    - {protocol: tcp, ports: [3991-3992, 3994-3997, 4005-4006], from: nodes, reason: "etcd-manager"}
    - {protocol: tcp, ports: [3993, 3998-4000], from: nodes, reason: &gossip "gossip DNS"}
    - {protocol: udp, ports: [3993, 3998-4000], from: nodes, reason: *gossip}
