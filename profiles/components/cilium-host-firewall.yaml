schema: 1
description: Cilium with its host firewall, which cuts off connections opened before it starts
components: [cilium]
verifier: {cilium_settle: 60s}
sysctls:
  net.ipv4.tcp_keepalive_time: {value: 60, reason: &keepalive "a connection that Cilium has cut off ends in two minutes, not two hours"}
  net.ipv4.tcp_keepalive_intvl: {value: 10, reason: *keepalive}
  net.ipv4.tcp_keepalive_probes: {value: 6, reason: *keepalive}
files:
  # sshd keeps the first value that it reads, so this name sorts early.
  - path: /etc/ssh/sshd_config.d/10-imagebake-keepalive.conf
    reason: "sshd ends a session that Cilium has cut off, and with it the locks that its command holds"
    content: |
      TCPKeepAlive yes
      ClientAliveInterval 15
      ClientAliveCountMax 4
