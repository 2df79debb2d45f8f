schema: 1
description: Health checks of Google Cloud load balancers
firewall:
  networks:
    gce_health:
      [35.191.0.0/16, 130.211.0.0/22, 209.85.152.0/22, 209.85.204.0/22, "2600:2d00:1:b029::/64", "2600:1901:8001::/48"]
  allow:
    - {protocol: tcp, ports: [10256, 30000-32767], from: gce_health, reason: "health checks of Google Cloud load balancers"}
