schema: 1
description: Ubuntu 24.04 cloud images
applies_to:
  ID: [ubuntu]
  VERSION_ID: ["24.04"]
components: [hazards, kops, control-plane, gce, calico-bgp, calico, cni-host]
cni:
  - {name: calico, chains_with: [flannel, aws-vpc-cni]}
  - {name: calico, chains_with: []}
modules:
  load:
    - {name: nf_tables, reason: "kube-proxy, the CNI and the host ruleset all write nftables rules"}
    - {name: nf_conntrack, reason: "else kube-proxy dies with 'nf_conntrack_max: no such file or directory'"}
    - {name: ip_set, reason: "else Calico's Felix panics with 'ipset ... Kernel error received: Invalid argument'"}
    - {name: br_netfilter, reason: "else bridged pods miss Services, and Flannel does not start"}
    - {name: overlay, reason: the container runtime stacks image layers with it}
  require:
    - {name: nf_nat, reason: kube-proxy needs it in every mode}
    - {name: nf_conntrack_netlink, reason: kube-proxy needs it in every mode}
    - {name: nft_chain_nat, reason: kube-proxy needs it in every mode}
    - {name: nft_ct, reason: kube-proxy needs it in nftables mode}
    - {name: nft_nat, reason: kube-proxy needs it in nftables mode}
    - {name: nft_masq, reason: kube-proxy needs it in nftables mode}
    - {name: nft_numgen, reason: kube-proxy needs it in nftables mode}
    - {name: nft_reject_ipv4, reason: kube-proxy needs it in nftables mode}
    - {name: nft_reject_ipv6, reason: kube-proxy needs it in nftables mode}
    - {name: nft_fib_ipv4, reason: kube-proxy needs it in nftables mode}
    - {name: nft_fib_ipv6, reason: kube-proxy needs it in nftables mode}
    - {name: nft_compat, reason: else kube-proxy fails with 'Extension conntrack revision 0 not supported' or the like}
    - {name: xt_conntrack, reason: else kube-proxy fails with 'Extension conntrack revision 0 not supported' or the like}
    - {name: xt_comment, reason: else kube-proxy fails with 'Extension conntrack revision 0 not supported' or the like}
    - {name: xt_nat, reason: else kube-proxy fails with 'Extension conntrack revision 0 not supported' or the like}
    - {name: xt_addrtype, reason: else kube-proxy fails with 'Extension conntrack revision 0 not supported' or the like}
    - {name: xt_MASQUERADE, reason: else kube-proxy fails with 'Extension conntrack revision 0 not supported' or the like}
    - {name: xt_mark, reason: else kube-proxy fails with 'Extension conntrack revision 0 not supported' or the like}
    - {name: xt_statistic, reason: else kube-proxy fails with 'Extension conntrack revision 0 not supported' or the like}
    - {name: xt_recent, reason: else kube-proxy fails with 'Extension conntrack revision 0 not supported' or the like}
    - {name: xt_tcpudp, reason: else kube-proxy fails with 'Extension conntrack revision 0 not supported' or the like}
    - {name: ipt_REJECT, reason: else kube-proxy fails with 'Extension conntrack revision 0 not supported' or the like}
    - {name: ip6t_REJECT, reason: else kube-proxy fails with 'Extension conntrack revision 0 not supported' or the like}
    - {name: veth, reason: every pod is attached through a veth pair}
    - {name: xt_set, reason: Felix matches endpoints through ipsets}
    - {name: ip_set_hash_ip, reason: Felix matches endpoints through ipsets}
    - {name: ip_set_hash_net, reason: Felix matches endpoints through ipsets}
    - {name: xt_multiport, reason: Felix writes policy rules with it}
    - {name: xt_sctp, reason: Felix writes policy rules with it}
    - {name: xt_ipvs, reason: Felix writes policy rules with it}
    - {name: xt_LOG, reason: Felix writes policy rules with it}
    - {name: ipt_rpfilter, reason: Felix stops pods from spoofing addresses with it}
    - {name: ip6t_rpfilter, reason: Felix stops pods from spoofing addresses with it}
    - {name: ipip, reason: Calico's tunl0 is an IP-in-IP tunnel}
  initramfs:
    - {name: virtio_scsi, reason: GCE's older machine types attach their disks by virtio-scsi}
    - {name: virtio_pci, reason: GCE's older machine types attach their disks by virtio-scsi}
    - {name: sd_mod, reason: GCE's older machine types attach their disks by virtio-scsi}
    - {name: nvme, reason: GCE's newer machine types attach their disks by NVMe}
  package:
    name: linux-modules-extra-{release}
sysctls:
  net.ipv4.ip_forward: {value: "1", reason: else pods cannot reach anything off their node}
  net.bridge.bridge-nf-call-iptables: {value: "1", reason: else bridged pods bypass Service rules}
  net.bridge.bridge-nf-call-ip6tables: {value: "1", reason: else bridged pods bypass Service rules}
packages:
  - {name: nftables, reason: the host ruleset and the verifier need nft}
repositories:
  - {url: "https://snapshot.ubuntu.com/ubuntu/${image_date}T235959Z", suite: noble-updates, fallback: true, reason: the archive as it was on the day on which the image was made}
  - {url: "https://snapshot.ubuntu.com/ubuntu/${image_date}T235959Z", suite: noble-security, fallback: true, reason: the archive as it was on the day on which the image was made}
units:
  mask:
    - {name: firewalld.service, reason: "it drops conntrack-invalid packets, so BGP hold timers expire"}
    - {name: ufw.service, reason: its default policy drops cluster traffic}
    - {name: nftables.service, reason: "its stop and reload flush every table, kube-proxy's too"}
  enable: []
files:
  - {path: /etc/systemd/networkd.conf.d/imagebake-cni.conf, content: "[Network]\nManageForeignRoutes=no\nManageForeignRoutingPolicyRules=no\n", if_exists: /usr/lib/systemd/systemd-networkd, reason: networkd would delete the CNI's routes and routing rules whenever it restarts}
  - {path: /etc/systemd/network/90-imagebake-cni.link, content: "[Match]\nDriver=veth vxlan geneve netkit\n\n[Link]\nMACAddressPolicy=none\n", reason: udev would change the MAC address of a new virtual interface after the CNI has noted it}
  - {path: /etc/NetworkManager/conf.d/imagebake-calico.conf, content: "[device-imagebake-calico]\nmatch-device=interface-name:cali*;interface-name:tunl*;interface-name:vxlan.calico;interface-name:vxlan-v6.calico;interface-name:wireguard.cali;interface-name:wg-v6.cali;interface-name:bpfin.cali;interface-name:bpfout.cali\nmanaged=0\n", if_exists: /usr/sbin/NetworkManager, reason: NetworkManager would take over Calico's interfaces and remove their routes}
  - {path: /etc/systemd/network/05-imagebake-calico.network, content: "[Match]\nName=cali* tunl* vxlan.calico vxlan-v6.calico wireguard.cali wg-v6.cali bpfin.cali bpfout.cali\n\n[Link]\nUnmanaged=yes\n", if_exists: /usr/lib/systemd/systemd-networkd, reason: networkd would configure Calico's interfaces}
firewall:
  mode: audit
  networks:
    admin: [0.0.0.0/0, "::/0"]
    balancers: [gce_health]
    clients: [0.0.0.0/0, "::/0"]
    gce_health: [35.191.0.0/16, 130.211.0.0/22, 209.85.152.0/22, 209.85.204.0/22, "2600:2d00:1:b029::/64", "2600:1901:8001::/48"]
    nodes: [10.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16, 100.64.0.0/10, "fc00::/7"]
    pods: [10.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16, 100.64.0.0/10, "fc00::/7"]
  allow:
    - {protocol: tcp, ports: ["22"], from: admin, reason: SSH}
    - {protocol: tcp, ports: ["10250"], from: nodes, reason: "kubelet: logs, exec and metrics"}
    - {protocol: tcp, ports: ["10250"], from: pods, reason: "kubelet: logs, exec and metrics"}
    - {protocol: tcp, ports: ["10256"], from: nodes, reason: "kube-proxy's health, for load balancers"}
    - {protocol: tcp, ports: ["10256"], from: clients, reason: "kube-proxy's health, for load balancers"}
    - {protocol: tcp, ports: [30000-32767], from: nodes, reason: NodePorts}
    - {protocol: tcp, ports: [30000-32767], from: pods, reason: NodePorts}
    - {protocol: tcp, ports: [30000-32767], from: clients, reason: NodePorts}
    - {protocol: udp, ports: [30000-32767], from: nodes, reason: NodePorts}
    - {protocol: udp, ports: [30000-32767], from: pods, reason: NodePorts}
    - {protocol: udp, ports: [30000-32767], from: clients, reason: NodePorts}
    - {protocol: tcp, ports: ["6443"], from: nodes, reason: the API server}
    - {protocol: tcp, ports: ["6443"], from: pods, reason: the API server}
    - {protocol: tcp, ports: ["6443"], from: admin, reason: the API server}
    - {protocol: tcp, ports: ["6443"], from: balancers, reason: health checks of the API server's load balancer}
    - {protocol: tcp, ports: [2379-2380], from: nodes, reason: etcd's clients and peers}
    - {protocol: tcp, ports: ["10257", "10259"], from: nodes, reason: metrics of the controller manager and the scheduler}
    - {protocol: tcp, ports: ["10257", "10259"], from: pods, reason: metrics of the controller manager and the scheduler}
    - {protocol: tcp, ports: ["443"], from: nodes, reason: kops serves the API on 443}
    - {protocol: tcp, ports: ["443"], from: pods, reason: kops serves the API on 443}
    - {protocol: tcp, ports: ["443"], from: admin, reason: kops serves the API on 443}
    - {protocol: tcp, ports: [3987-3988], from: nodes, reason: "nodeup's challenge and kops-controller, by which nodes join"}
    - {protocol: tcp, ports: ["3990"], from: nodes, reason: the API server's health check}
    - {protocol: tcp, ports: ["443", "3988", "3990"], from: balancers, reason: health checks of kops's load balancers}
    - {protocol: tcp, ports: [2380-2383, 4001-4004], from: nodes, reason: peers and clients of kops's etcd clusters}
    - {protocol: tcp, ports: [3991-3992, 3994-3997, 4005-4006], from: nodes, reason: etcd-manager}
    - {protocol: tcp, ports: ["3993", 3998-4000], from: nodes, reason: gossip DNS}
    - {protocol: udp, ports: ["3993", 3998-4000], from: nodes, reason: gossip DNS}
    - {protocol: tcp, ports: ["10256", 30000-32767], from: gce_health, reason: health checks of Google Cloud load balancers}
    - {protocol: tcp, ports: ["5473"], from: nodes, reason: "Typha, from which Felix gets its updates"}
    - {protocol: tcp, ports: ["179"], from: nodes, untracked_replies: true, reason: "BGP; else hold timers expire, also when conntrack forgets the session"}
    - {protocol: ipip, from: nodes, reason: "Calico's pod traffic between nodes, as IP-in-IP"}
    - {protocol: tcp, ports: ["6443"], from: gce_health, reason: health checks of the API server's load balancer}
    - {protocol: tcp, ports: ["443", "3988", "3990"], from: gce_health, reason: health checks of kops's load balancers}
  interfaces:
    - {name: cali*, reason: Calico's pods reach their node through these}
    - {name: tunl0, reason: Calico's IP-in-IP tunnel}
verifier:
  gate: []
hazards:
  - {name: masking-argument, check: kernel-arguments, when: [{argument: [systemd.mask=imagebake-*, systemd.mask=systemd-sysctl*, systemd.mask=systemd-modules-load*]}], fails: true, remedy: "kernel: {arguments: {remove: [\"{found}\"]}}", reason: what was baked is not applied at boot}
  - {name: rescue-mode, check: kernel-arguments, when: [{argument: [systemd.unit=rescue*, systemd.unit=emergency*, single, emergency]}], fails: true, remedy: "kernel: {arguments: {remove: [\"{found}\"]}}", reason: "the boot ends in a shell, and neither the verifier nor kubelet starts"}
  - {name: cgroup-controllers, check: kernel-arguments, when: [{argument: [cgroup_disable=*memory*, cgroup_disable=*cpu*, cgroup_disable=*pids*]}], remedy: "kernel: {arguments: {remove: [\"{found}\"]}}", reason: kubelet and kubeadm's preflight stop for want of that controller}
  - {name: cgroup-v1, check: kernel-arguments, when: [{argument: [systemd.unified_cgroup_hierarchy=0, systemd.unified_cgroup_hierarchy=false, systemd.unified_cgroup_hierarchy=no]}], remedy: "kernel: {arguments: {remove: [\"{found}\"]}}", reason: kubelet refuses cgroup v1 from 1.35 on}
  - {name: no-ipv6, check: kernel-arguments, when: [{argument: [ipv6.disable=1]}], remedy: "kernel: {arguments: {remove: [\"{found}\"]}}", reason: "IPv6 sysctls are not applied, and programs that open an IPv6 socket fail, as some CNIs' tunnels do"}
  - {name: kernel-options, check: kernel-settings, when: [{kernel_lacks: [NAMESPACES, NET_NS, PID_NS, IPC_NS, UTS_NS, CGROUPS, CGROUP_BPF, CGROUP_PIDS, CPUSETS, MEMCG, FAIR_GROUP_SCHED, INET, PROC_FS, EXT4_FS, SECCOMP_FILTER]}], remedy: reinstall the distribution's own kernel, reason: "kubeadm's preflight reads that file, and fails"}
  - {name: no-namespaces, check: kernel-settings, when: [{sysctl: [user.max_net_namespaces, user.max_mnt_namespaces, user.max_pid_namespaces, user.max_ipc_namespaces, user.max_uts_namespaces, user.max_cgroup_namespaces], below: 256}], remedy: "sysctls: {{found}: 15000}", reason: "runc fails with 'no space left on device', so few pods start or none"}
  - {name: no-user-namespaces, check: kernel-settings, when: [{sysctl: [user.max_user_namespaces], value: ["0"]}], remedy: "sysctls: {{found}: 15000}", reason: "a pod with 'hostUsers: false' does not start"}
  - {name: local-ports-among-node-ports, check: kernel-settings, when: [{sysctl: [net.ipv4.ip_local_port_range], below: 32768}], unless: [{sysctl: [net.ipv4.ip_local_reserved_ports], value: ["*-32767*"]}], remedy: "sysctls: {net.ipv4.ip_local_reserved_ports: 30000-32767}", reason: "the node's own connections take NodePorts, and fail now and then"}
  - {name: noexec-cni, check: mounts, when: [{mount: [/opt/cni/bin], option: [noexec]}], remedy: "take the option out of that line, in a hook or with files: [{path: /etc/fstab, source: fstab}]", reason: "no CNI plugin can run, so no pod gets an address"}
  - {name: noexec-kubelet, check: mounts, when: [{mount: [/var/lib/kubelet], option: [noexec]}], remedy: "take the option out of that line, in a hook or with files: [{path: /etc/fstab, source: fstab}]", reason: "a pod cannot run a program from an emptyDir, as those with an init container often do"}
  - {name: read-only-state, check: mounts, when: [{mount: [/var/lib/kubelet, /var/lib/containerd, /var/log/pods, /opt/cni/bin, /etc/cni/net.d], option: [ro]}], remedy: "take the option out of that line, in a hook or with files: [{path: /etc/fstab, source: fstab}]", reason: "kubelet, the runtime or the CNI must write there"}
  - {name: private-kubelet, check: mounts, when: [{mount: [/var/lib/kubelet], option: [private, rprivate, slave, rslave, unbindable, runbindable]}], remedy: "take the option out of that line, in a hook or with files: [{path: /etc/fstab, source: fstab}]", reason: a CSI driver's pod fails with 'is not a shared mount'}
  - {name: swap, check: swap, when: [{swap: ["*"]}], unless: [{file: [/var/lib/kubelet/config.yaml, /etc/kubernetes/*.yaml, /etc/kubernetes/kubelet.conf.d/*.conf], line: ["failSwapOn: false"]}, {file: [/etc/default/kubelet, /etc/sysconfig/kubelet], line: ["*--fail-swap-on=false*"]}], remedy: "units: {mask: [swap.target]}", reason: "kubelet does not start with swap on, unless it is told to"}
  - {name: swap-service, check: swap, when: [{enabled: [zramswap.service, zram-config.service, dphys-swapfile.service, swapspace.service]}], unless: [{file: [/var/lib/kubelet/config.yaml, /etc/kubernetes/*.yaml, /etc/kubernetes/kubelet.conf.d/*.conf], line: ["failSwapOn: false"]}, {file: [/etc/default/kubelet, /etc/sysconfig/kubelet], line: ["*--fail-swap-on=false*"]}], remedy: "units: {mask: [{found}]}", reason: "kubelet does not start with swap on, unless it is told to"}
  - {name: zram, check: swap, when: [{file: [/etc/systemd/zram-generator.conf, /usr/lib/systemd/zram-generator.conf], line: ["[[]zram*"]}], unless: [{file: [/var/lib/kubelet/config.yaml, /etc/kubernetes/*.yaml, /etc/kubernetes/kubelet.conf.d/*.conf], line: ["failSwapOn: false"]}, {file: [/etc/default/kubelet, /etc/sysconfig/kubelet], line: ["*--fail-swap-on=false*"]}, {masked: [swap.target]}, {missing: [/usr/lib/systemd/system-generators/zram-generator]}], remedy: "units: {mask: [swap.target]}", reason: "kubelet does not start with swap on, unless it is told to"}
  - {name: swap-at-first-boot, check: swap, when: [{file: [/etc/cloud/cloud.cfg.d/*.cfg, /etc/waagent.conf], line: [swap:*, ResourceDisk.EnableSwap=y]}], unless: [{file: [/var/lib/kubelet/config.yaml, /etc/kubernetes/*.yaml, /etc/kubernetes/kubelet.conf.d/*.conf], line: ["failSwapOn: false"]}, {file: [/etc/default/kubelet, /etc/sysconfig/kubelet], line: ["*--fail-swap-on=false*"]}], remedy: "take that setting out, in a hook or under files", reason: "the first boot turns swap on, and kubelet does not start with swap unless it is told to"}
  - {name: boot-step-masked, check: services, when: [{masked: [systemd-sysctl.service, systemd-modules-load.service]}], fails: true, remedy: "files: [{path: {file}, absent: true}]", reason: the baked sysctls or modules are not applied at boot}
  - {name: boot-script, check: services, when: [{file: [/etc/rc.local, /etc/rc.d/rc.local, /etc/crontab, /etc/cron.d/*], line: ["*ip_forward=0*", "*echo 0*ip_forward*", "*modules_disabled*", "*iptables-restore*", "*iptables -F*", "*flush ruleset*", "*swapon *"]}], remedy: "take the line out, in a hook or under files", reason: "it changes forwarding, modules, rules or swap after the node has been verified"}
  - {name: docker, check: services, when: [{enabled: [docker.service]}], unless: [{file: [/etc/docker/daemon.json], line: ["*\"iptables\"*false*", "*\"ip-forward-no-drop\"*true*"]}], remedy: "units: {mask: [{found}]}", reason: "Docker may set FORWARD's policy to DROP, which cuts off the pods of some CNIs"}
  - {name: fapolicyd, check: programs, when: [{enabled: [fapolicyd.service]}], unless: [{file: [/etc/fapolicyd/fapolicyd.conf], line: [permissive=1]}, {file: [/etc/fapolicyd/rules.d/*.rules], line: [allow *dir=/opt/cni/*, "allow perm=any all : all"]}], remedy: "allow them with files: [{path: /etc/fapolicyd/rules.d/80-kubernetes.rules, content: \"allow perm=any all : dir=/opt/cni/\\nallow perm=any all : dir=/var/lib/kubelet/\\n\"}]", reason: "programs that no package brought, such as CNI plugins, fail with 'operation not permitted'"}
  - {name: no-new-privileges, check: programs, when: [{file: [/etc/systemd/system.conf, /etc/systemd/system.conf.d/*.conf], line: [NoNewPrivileges=yes, NoNewPrivileges=true, NoNewPrivileges=1, NoNewPrivileges=on]}], remedy: "hooks: [{run: \"sed -i /^NoNewPrivileges/d {file}\"}]", reason: "every container inherits it, so setuid programs and file capabilities stop working in pods"}
  - {name: ima-appraisal, check: programs, when: [{argument: [ima_policy=*appraise_tcb*, ima_appraise_tcb]}], unless: [{argument: [ima_appraise=off, ima_appraise=log, ima_appraise=fix]}], remedy: "kernel: {arguments: {remove: [\"{found}\"]}}", reason: "the kernel refuses files that carry no IMA signature or hash, as those of a bake do not"}
  - {name: no-util-linux, check: programs, when: [{missing: [/usr/bin/mount, /usr/*bin/losetup]}], remedy: "packages: [util-linux] on EL, or packages: [mount] on Ubuntu", reason: "kubelet needs it for volumes, and kubeadm's preflight fails"}
  - {name: dpkg-interrupted, check: package-database, when: [{leftover: ["/var/lib/dpkg/updates/[0-9]*"]}], remedy: "hooks: [{run: \"dpkg --configure --pending\"}]", reason: "dpkg was interrupted, so apt installs nothing on the node"}
  - {name: dpkg-unfinished, check: package-database, when: [{leftover: [/var/lib/dpkg/status], line: ["Status: * half-*", "Status: * unpacked", "Status: * triggers-*"]}], remedy: "hooks: [{run: \"dpkg --configure --pending\"}]", reason: "this package was never set up, so it may not work, and the node's first apt run must finish it"}
  - {name: offline-update, check: package-database, when: [{file: [/system-update, /etc/system-update]}], remedy: "files: [{path: {file}, absent: true}]", reason: "the first boot installs updates, perhaps a kernel without the modules, and reboots"}
  - {name: machine-id, check: identity, when: [{leftover: [/etc/machine-id, /var/lib/dbus/machine-id], line: ["[0-9a-f]*"]}], remedy: "files: [{path: {file}, content: \"\"}]", reason: "every node has this ID, and so may get the same DHCP lease and the same MAC address on its tunnels"}
  - {name: ssh-host-keys, check: identity, when: [{leftover: [/etc/ssh/ssh_host_*_key]}], unless: [{file: [/usr/bin/cloud-init, /usr/bin/google_guest_agent]}], remedy: "files: [{path: {file}, absent: true}]", reason: "every node has this key, and whoever has the image can pose as any of them"}
  - {name: fixed-hostname, check: identity, when: [{file: [/etc/cloud/cloud.cfg, /etc/cloud/cloud.cfg.d/*.cfg], line: ["preserve_hostname: [Tt]rue"]}], remedy: "hooks: [{run: \"sed -i /^preserve_hostname/d {file}\"}]", reason: "every node keeps the image's hostname, so only one of them can join under it"}
  - {name: cloud-init-disabled, check: identity, when: [{leftover: [/etc/cloud/cloud-init.disabled]}], remedy: "files: [{path: {file}, absent: true}]", reason: "the installer turned cloud-init off, so a node gets no hostname, keys or user data of its own"}
  - {name: cluster-state, check: identity, when: [{leftover: [/etc/kubernetes/kubelet.conf, /var/lib/kubelet/pki/*, /var/lib/etcd/member/snap/db, /var/lib/calico/nodename, /var/lib/cni/networks/*/last_reserved_ip.*]}], remedy: "hooks: [{run: \"rm -rf /etc/kubernetes/*.conf /etc/kubernetes/pki /var/lib/kubelet/pki /var/lib/etcd /var/lib/calico /var/lib/cni\"}]", reason: "the image has been a node, so kubeadm refuses it or every node poses as that one"}
  - {name: pinned-interfaces, check: identity, when: [{leftover: [/etc/udev/rules.d/70-persistent-net.rules], line: ["*ATTR{address}*"]}], remedy: "files: [{path: {file}, absent: true}]", reason: "it keeps the first interface's name for another machine's MAC address, so a node may have no network"}
