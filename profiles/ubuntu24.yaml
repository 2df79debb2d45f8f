schema: 1
description: Ubuntu 24.04 cloud images
extends: base
applies_to: {ID: [ubuntu], VERSION_ID: ["24.04"]}
detect: {packages: []}

modules:
  package: {name: "linux-modules-extra-{release}"}
# A kernel's packages leave the mirrors some time after the next one is out.
repositories:
  - url: &snapshot https://snapshot.ubuntu.com/ubuntu/${image_date}T235959Z
    suite: noble-updates
    fallback: true
    reason: &then "the archive as it was on the day on which the image was made"
  - {url: *snapshot, suite: noble-security, fallback: true, reason: *then}
