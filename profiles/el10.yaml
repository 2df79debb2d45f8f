schema: 1
description: RHEL 10 and its rebuilds, on any cloud
extends: base
applies_to:
  ID: [rhel, rocky, almalinux, centos, ol]
  VERSION_ID: ["10", "10.*"]
detect: {packages: []}

modules:
  package:
    name: "kernel{variant}-modules-extra-{version}"
    provides: "kernel{variant}-modules-extra-uname-r = {release}"
    companion: kernel-modules-extra-matched

repositories:
  - url: https://dl.rockylinux.org/vault/rocky/$version_id/BaseOS/$basearch/os
    only_on: rocky
    fallback: true
    reason: &vault "a retired minor release, with its kernels, moves to the vault"
  - url: https://dl.rockylinux.org/vault/rocky/$version_id/AppStream/$basearch/os
    only_on: rocky
    fallback: true
    reason: *vault
