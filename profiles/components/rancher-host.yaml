schema: 1
description: What k3s and RKE2 both need of a host; each requires it
components: [hazards, control-plane]
units:
  mask:
    - {name: nm-cloud-setup.service, reason: &rules "its routing table takes the pods' traffic away from the CNI"}
    - {name: nm-cloud-setup.timer, reason: *rules}
firewall:
  allow:
    - {protocol: tcp, ports: [5001], from: nodes, reason: "the embedded registry mirror"}
hazards:
  - name: noexec-rancher
    check: mounts
    when: {mount: /var/lib/rancher, option: [noexec, ro]}
    reason: "k3s and RKE2 unpack their programs there, and do not start"
    remedy: "take the option out of that line, in a hook or with files: [{path: /etc/fstab, source: fstab}]"
  - name: fapolicyd-rancher
    check: programs
    when: {enabled: fapolicyd.service}
    unless:
      - {file: /etc/fapolicyd/fapolicyd.conf, line: permissive=1}
      - {file: /etc/fapolicyd/rules.d/*.rules, line: ["allow *dir=/var/lib/rancher/*", "allow perm=any all : all"]}
    reason: "the bundled containerd fails with 'operation not permitted'"
    remedy: >-
      allow it with files: [{path: /etc/fapolicyd/rules.d/80-rancher.rules,
      content: "allow perm=any all : dir=/var/lib/rancher/\nallow perm=any all : dir=/run/k3s/\n"}]
  - name: rancher-state
    check: identity
    when: {leftover: [/etc/rancher/node/password, /var/lib/rancher/*/server/token, /var/lib/rancher/*/agent/client-kubelet.key]}
    reason: "the image has been a node, so every node shares its secrets or is refused for them"
    remedy: 'hooks: [{run: "rm -rf /etc/rancher/node /var/lib/rancher/*/server/t* /var/lib/rancher/*/server/db /var/lib/rancher/*/agent/*.key"}]'
drop:
  hazards: [swap, swap-service, zram, swap-at-first-boot]  # their kubelet runs with swap
