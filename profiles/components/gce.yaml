schema: 1
description: The disk drivers of GCE, and health checks of Google Cloud load balancers
modules:
  initramfs:
    - {name: virtio_scsi, reason: &scsi "GCE's older machine types attach their disks by virtio-scsi"}
    - {name: virtio_pci, reason: *scsi}
    - {name: sd_mod, reason: *scsi}
    - {name: nvme, reason: "GCE's newer machine types attach their disks by NVMe"}
firewall:
  networks:
    gce_health:
      [35.191.0.0/16, 130.211.0.0/22, 209.85.152.0/22, 209.85.204.0/22, "2600:2d00:1:b029::/64", "2600:1901:8001::/48"]
    balancers: [gce_health]
  allow:
    - {protocol: tcp, ports: [10256, 30000-32767], from: gce_health, reason: "health checks of Google Cloud load balancers"}
