schema: 1
x-web: &web {protocol: TCP, ports: [80, 9200-9210]}
modules: {load: ip-vs, require: [{name: a, reason: b}]}
sysctls: {net.ipv4.conf.*.rp_filter: 0}
packages: [a]
repositories: [{url: "https://a/", suite: s, components: main}]
units: {mask: a.timer, enable: b@c}
files:
  - {path: /a, content: "x\n", mode: 0644, owner: root}
  - {path: /b, link: a, if_exists: /a}
firewall:
  mode: enforce
  networks: {nodes: [10.0.0.0/16, "fd00::/8"], own: 192.0.2.1}
  interfaces: cali*
  allow: [{<<: *web, from: own, reason: "why ${not}"}, {protocol: esp}]
verifier: {gate: kubelet, cilium_settle: 2m}
hooks: [{run: a, env: {A: b}, timeout: 1h}]
drop: {modules: {load: overlay}, firewall: {allow: {protocol: tcp, ports: 30000}}}
