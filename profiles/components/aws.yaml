schema: 1
description: The disk driver of EC2, and health checks of AWS load balancers
modules:
  initramfs:
    - {name: nvme, reason: "EC2 attaches its disks by NVMe"}
firewall:
  networks:
    # A balancer checks from its own addresses in the VPC, which may lie outside the nodes' subnets.
    aws_balancers: [10.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16, 100.64.0.0/10, "fc00::/7"]
    balancers: [aws_balancers]
  allow:
    - {protocol: tcp, ports: [10256, 30000-32767], from: aws_balancers, reason: "health checks of AWS load balancers"}
