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

# Where a kernel's packages go once the mirrors have moved on. Most of these do not exist at any one time.
repositories:
  - url: https://dl.rockylinux.org/vault/rocky/$version_id/BaseOS/$basearch/os
    only_on: rocky
    fallback: true
    reason: &vault "a retired minor release, with its kernels, moves to the vault"
  - url: https://dl.rockylinux.org/vault/rocky/$version_id/AppStream/$basearch/os
    only_on: rocky
    fallback: true
    reason: *vault
  - url: https://dl.rockylinux.org/pub/rocky/$version_id/BaseOS/$basearch/os
    only_on: rocky
    fallback: true
    reason: &minor "a minor release keeps its own directory for a while after the next one is out"
  - url: https://dl.rockylinux.org/pub/rocky/$version_id/BaseOS/$basearch/kickstart
    only_on: rocky
    fallback: true
    reason: &first "the kernel with which a minor release came out stays in its kickstart tree"
  - url: https://dl.rockylinux.org/vault/rocky/$version_id/BaseOS/$basearch/kickstart
    only_on: rocky
    fallback: true
    reason: *first
  - url: https://dl.rockylinux.org/pub/rocky/$releasever/security/$basearch/os
    only_on: rocky
    fallback: true
    reason: "urgent kernel fixes go to a repository that images ship disabled"
  - url: https://vault.almalinux.org/$version_id/BaseOS/$basearch/os
    only_on: almalinux
    fallback: true
    reason: *vault
  - url: https://vault.almalinux.org/$version_id/AppStream/$basearch/os
    only_on: almalinux
    fallback: true
    reason: *vault
  - url: https://repo.almalinux.org/almalinux/$version_id/BaseOS/$basearch/os
    only_on: almalinux
    fallback: true
    reason: *minor
