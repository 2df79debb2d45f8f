schema: 1
description: The API server and etcd, as kubeadm places them
firewall:
  allow:
    - {protocol: tcp, ports: [6443], from: [nodes, pods, admin], reason: "the API server"}
    - {protocol: tcp, ports: [6443], from: balancers, reason: "health checks of the API server's load balancer"}
    - {protocol: tcp, ports: [2379-2380], from: nodes, reason: "etcd's clients and peers"}
    - {protocol: tcp, ports: [10257, 10259], from: [nodes, pods], reason: "metrics of the controller manager and the scheduler"}
