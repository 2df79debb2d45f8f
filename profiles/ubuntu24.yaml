schema: 1
description: Ubuntu 24.04 cloud images
extends: base
applies_to: {ID: [ubuntu], VERSION_ID: ["24.04"]}
detect: {packages: []}

modules:
  package: {name: "linux-modules-extra-{release}"}
