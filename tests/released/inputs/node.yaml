schema: 1
description: A profile that uses every section of schema 1
extends: ubuntu24
components: [control-plane, gce]
x-ports: &ports [9100, 9200-9210]
modules:
  load: [{name: dummy, reason: for tests}]
  require: [xt_bpf]
sysctls:
  vm.max_map_count: 262144
packages: [sudo]
repositories:
  - {url: "https://mirror.example/apt", suite: noble, components: [main], fallback: true}
units: {mask: [fstrim.timer], enable: [kubelet]}
files:
  - {path: /etc/motd, content: "managed\n"}
  - {path: /etc/token, content: secret, mode: "0600", owner: root, group: 4}
  - {path: /etc/systemd/system/kubelet.service, source: kubelet.service}
  - {path: /opt/site, directory: true}
  - {path: /opt/site/motd, link: /etc/motd, if_exists: /usr/sbin/ufw}
  - {path: /etc/issue.net, absent: true}
  - {path: /etc/imagebake/host.d/site.nft, content: "add rule inet imagebake local tcp dport 9300 accept\n"}
firewall:
  networks: {nodes: [10.0.0.0/16], admin: [192.0.2.0/24]}
  allow:
    - {protocol: tcp, ports: *ports, from: nodes, reason: exporters}
  interfaces: ["pod*"]
verifier: {gate: [kubelet.service]}
hooks:
  - {run: 'echo "$IMAGEBAKE_DISTRO $GREETING" >>/var/lib/hooked', env: {GREETING: hello}, timeout: 5m}
drop:
  modules: {require: [xt_recent]}
