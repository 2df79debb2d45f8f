schema: 1
description: Red Hat Enterprise Linux 10 on AWS
extends: el10
applies_to: {ID: [rhel]}
detect: {packages: [rh-amazon-rhui-client, amazon-libdnf-plugin]}

modules:
  initramfs:
    - {name: nvme, reason: "EC2 attaches its disks by NVMe"}
