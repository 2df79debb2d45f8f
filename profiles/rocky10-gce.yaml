schema: 1
description: Rocky Linux 10 on Google Compute Engine
extends: el10
applies_to: {ID: [rocky]}
detect: {packages: [google-compute-engine, google-guest-agent]}

modules:
  initramfs:
    - {name: virtio_scsi, reason: &scsi "GCE's older machine types attach their disks by virtio-scsi"}
    - {name: virtio_pci, reason: *scsi}
    - {name: sd_mod, reason: *scsi}
    - {name: nvme, reason: "GCE's newer machine types attach their disks by NVMe"}
