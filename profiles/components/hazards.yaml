schema: 1
description: Known causes of broken nodes, which a bake and the verifier look for; base requires it

x-remedies:
  argument: &argument 'kernel: {arguments: {remove: ["{found}"]}}'
  remove: &remove "files: [{path: {file}, absent: true}]"
  mask: &mask "units: {mask: [{found}]}"
  fstab: &fstab "take the option out of that line, in a hook or with files: [{path: /etc/fstab, source: fstab}]"

x-swap-allowed: &swap_allowed
  - file: [/var/lib/kubelet/config.yaml, /etc/kubernetes/*.yaml, /etc/kubernetes/kubelet.conf.d/*.conf]
    line: "failSwapOn: false"
  - {file: [/etc/default/kubelet, /etc/sysconfig/kubelet], line: "*--fail-swap-on=false*"}

hazards:
  - name: masking-argument
    check: kernel-arguments
    when: {argument: [systemd.mask=imagebake-*, systemd.mask=systemd-sysctl*, systemd.mask=systemd-modules-load*]}
    fails: true
    reason: "what was baked is not applied at boot"
    remedy: *argument
  - name: rescue-mode
    check: kernel-arguments
    when: {argument: [systemd.unit=rescue*, systemd.unit=emergency*, single, emergency]}
    fails: true
    reason: "the boot ends in a shell, and neither the verifier nor kubelet starts"
    remedy: *argument
  - name: cgroup-controllers
    check: kernel-arguments
    when: {argument: [cgroup_disable=*memory*, cgroup_disable=*cpu*, cgroup_disable=*pids*]}
    reason: "kubelet and kubeadm's preflight stop for want of that controller"
    remedy: *argument
  - name: cgroup-v1
    check: kernel-arguments
    when: {argument: [systemd.unified_cgroup_hierarchy=0, systemd.unified_cgroup_hierarchy=false, systemd.unified_cgroup_hierarchy=no]}
    reason: "kubelet refuses cgroup v1 from 1.35 on"
    remedy: *argument
  - name: no-ipv6
    check: kernel-arguments
    when: {argument: ipv6.disable=1}
    reason: "IPv6 sysctls are not applied, and programs that open an IPv6 socket fail, as some CNIs' tunnels do"
    remedy: *argument

  - name: kernel-options
    check: kernel-settings
    when:
      kernel_lacks: [NAMESPACES, NET_NS, PID_NS, IPC_NS, UTS_NS, CGROUPS, CGROUP_BPF, CGROUP_PIDS, CPUSETS, MEMCG,
                     FAIR_GROUP_SCHED, INET, PROC_FS, EXT4_FS, SECCOMP_FILTER]
    reason: "kubeadm's preflight reads that file, and fails"
    remedy: "reinstall the distribution's own kernel"
  - name: no-namespaces
    check: kernel-settings
    when:
      sysctl: [user.max_net_namespaces, user.max_mnt_namespaces, user.max_pid_namespaces, user.max_ipc_namespaces,
               user.max_uts_namespaces, user.max_cgroup_namespaces]
      below: 256
    reason: "runc fails with 'no space left on device', so few pods start or none"
    remedy: "sysctls: {{found}: 15000}"
  - name: no-user-namespaces
    check: kernel-settings
    when: {sysctl: user.max_user_namespaces, value: "0"}
    reason: "a pod with 'hostUsers: false' does not start"
    remedy: "sysctls: {{found}: 15000}"
  - name: local-ports-among-node-ports
    check: kernel-settings
    when: {sysctl: net.ipv4.ip_local_port_range, below: 32768}
    unless: {sysctl: net.ipv4.ip_local_reserved_ports, value: "*-32767*"}
    reason: "the node's own connections take NodePorts, and fail now and then"
    remedy: "sysctls: {net.ipv4.ip_local_reserved_ports: 30000-32767}"

  - name: noexec-cni
    check: mounts
    when: {mount: /opt/cni/bin, option: noexec}
    reason: "no CNI plugin can run, so no pod gets an address"
    remedy: *fstab
  - name: noexec-kubelet
    check: mounts
    when: {mount: /var/lib/kubelet, option: noexec}
    reason: "a pod cannot run a program from an emptyDir, as those with an init container often do"
    remedy: *fstab
  - name: read-only-state
    check: mounts
    when: {mount: [/var/lib/kubelet, /var/lib/containerd, /var/log/pods, /opt/cni/bin, /etc/cni/net.d], option: ro}
    reason: "kubelet, the runtime or the CNI must write there"
    remedy: *fstab
  - name: private-kubelet
    check: mounts
    when: {mount: /var/lib/kubelet, option: [private, rprivate, slave, rslave, unbindable, runbindable]}
    reason: "a CSI driver's pod fails with 'is not a shared mount'"
    remedy: *fstab

  - name: swap
    check: swap
    when: {swap: "*"}
    unless: *swap_allowed
    reason: &swap "kubelet does not start with swap on, unless it is told to"
    remedy: "units: {mask: [swap.target]}"
  - name: swap-service
    check: swap
    when: {enabled: [zramswap.service, zram-config.service, dphys-swapfile.service, swapspace.service]}
    unless: *swap_allowed
    reason: *swap
    remedy: *mask
  - name: zram
    check: swap
    when: {file: [/etc/systemd/zram-generator.conf, /usr/lib/systemd/zram-generator.conf], line: "[[]zram*"}
    unless: [*swap_allowed, {masked: swap.target}, {missing: /usr/lib/systemd/system-generators/zram-generator}]
    reason: *swap
    remedy: "units: {mask: [swap.target]}"
  - name: swap-at-first-boot
    check: swap
    when: {file: [/etc/cloud/cloud.cfg.d/*.cfg, /etc/waagent.conf], line: ["swap:*", ResourceDisk.EnableSwap=y]}
    unless: *swap_allowed
    reason: "the first boot turns swap on, and kubelet does not start with swap unless it is told to"
    remedy: "take that setting out, in a hook or under files"

  - name: boot-step-masked
    check: services
    when: {masked: [systemd-sysctl.service, systemd-modules-load.service]}
    fails: true
    reason: "the baked sysctls or modules are not applied at boot"
    remedy: *remove
  - name: boot-script
    check: services
    when:
      file: [/etc/rc.local, /etc/rc.d/rc.local, /etc/crontab, /etc/cron.d/*]
      line: ["*ip_forward=0*", "*echo 0*ip_forward*", "*modules_disabled*", "*iptables-restore*", "*iptables -F*",
             "*flush ruleset*", "*swapon *"]
    reason: "it changes forwarding, modules, rules or swap after the node has been verified"
    remedy: "take the line out, in a hook or under files"
  - name: docker
    check: services
    when: {enabled: docker.service}
    unless: {file: /etc/docker/daemon.json, line: ['*"iptables"*false*', '*"ip-forward-no-drop"*true*']}
    reason: "Docker may set FORWARD's policy to DROP, which cuts off the pods of some CNIs"
    remedy: *mask

  - name: fapolicyd
    check: programs
    when: {enabled: fapolicyd.service}
    unless:
      - {file: /etc/fapolicyd/fapolicyd.conf, line: permissive=1}
      - {file: /etc/fapolicyd/rules.d/*.rules, line: ["allow *dir=/opt/cni/*", "allow perm=any all : all"]}
    reason: "programs that no package brought, such as CNI plugins, fail with 'operation not permitted'"
    remedy: >-
      allow them with files: [{path: /etc/fapolicyd/rules.d/80-kubernetes.rules,
      content: "allow perm=any all : dir=/opt/cni/\nallow perm=any all : dir=/var/lib/kubelet/\n"}]
  - name: no-new-privileges
    check: programs
    when:
      file: [/etc/systemd/system.conf, /etc/systemd/system.conf.d/*.conf]
      line: [NoNewPrivileges=yes, NoNewPrivileges=true, NoNewPrivileges=1, NoNewPrivileges=on]
    reason: "every container inherits it, so setuid programs and file capabilities stop working in pods"
    remedy: 'hooks: [{run: "sed -i /^NoNewPrivileges/d {file}"}]'
  - name: ima-appraisal
    check: programs
    when: {argument: [ima_policy=*appraise_tcb*, ima_appraise_tcb]}
    unless: {argument: [ima_appraise=off, ima_appraise=log, ima_appraise=fix]}
    reason: "the kernel refuses files that carry no IMA signature or hash, as those of a bake do not"
    remedy: *argument
  - name: no-util-linux
    check: programs
    when: {missing: [/usr/bin/mount, /usr/*bin/losetup]}
    reason: "kubelet needs it for volumes, and kubeadm's preflight fails"
    remedy: "packages: [util-linux] on EL, or packages: [mount] on Ubuntu"

  - name: dpkg-interrupted
    check: package-database
    when: {leftover: "/var/lib/dpkg/updates/[0-9]*"}
    reason: "dpkg was interrupted, so apt installs nothing on the node"
    remedy: &configure 'hooks: [{run: "dpkg --configure --pending"}]'
  - name: dpkg-unfinished
    check: package-database
    when: {leftover: /var/lib/dpkg/status, line: ["Status: * half-*", "Status: * unpacked", "Status: * triggers-*"]}
    reason: "this package was never set up, so it may not work, and the node's first apt run must finish it"
    remedy: *configure
  - name: offline-update
    check: package-database
    when: {file: [/system-update, /etc/system-update]}
    reason: "the first boot installs updates, perhaps a kernel without the modules, and reboots"
    remedy: *remove

  - name: machine-id
    check: identity
    when: {leftover: [/etc/machine-id, /var/lib/dbus/machine-id], line: "[0-9a-f]*"}
    reason: "every node has this ID, and so may get the same DHCP lease and the same MAC address on its tunnels"
    remedy: 'files: [{path: {file}, content: ""}]'
  - name: ssh-host-keys
    check: identity
    when: {leftover: /etc/ssh/ssh_host_*_key}
    unless: {file: [/usr/bin/cloud-init, /usr/bin/google_guest_agent]}  # each makes new ones for a new instance
    reason: "every node has this key, and whoever has the image can pose as any of them"
    remedy: *remove
  - name: fixed-hostname
    check: identity
    when: {file: [/etc/cloud/cloud.cfg, /etc/cloud/cloud.cfg.d/*.cfg], line: "preserve_hostname: [Tt]rue"}
    reason: "every node keeps the image's hostname, so only one of them can join under it"
    remedy: 'hooks: [{run: "sed -i /^preserve_hostname/d {file}"}]'
  - name: cloud-init-disabled
    check: identity
    when: {file: [/etc/cloud/cloud-init.disabled, /etc/systemd/system-generators/cloud-init-generator]}
    unless: &other_agent {file: /usr/bin/google_guest_agent}
    reason: &off "cloud-init is turned off, so a node gets no hostname, keys or user data of its own"
    remedy: *remove
  - name: cloud-init-disabled-by-argument
    check: identity
    when: {argument: cloud-init=disabled}
    unless: *other_agent
    reason: *off
    remedy: *argument
  - name: cloud-init-disabled-by-setting
    check: identity
    when:
      file: [/etc/cloud/ds-identify.cfg, /etc/cloud/cloud.cfg, /etc/cloud/cloud.cfg.d/*.cfg, /etc/systemd/system.conf,
             /etc/systemd/system.conf.d/*.conf]
      line: ["policy:*[ :]disabled*", "datasource: None", "datasource_list: [[]None*", "datasource_list: [[]?None*",
             "datasource_list: [[] ?None*", "*KERNEL_CMDLINE=*cloud-init=disabled*"]
    unless: *other_agent
    reason: *off
    remedy: "take that setting out, in a hook or under files"
  - name: cloud-init-masked
    check: identity
    when:
      masked: [cloud-init.target, cloud-init-main.service, cloud-init-local.service, cloud-init.service,
               cloud-init-network.service, cloud-config.service, cloud-final.service]
    unless: *other_agent
    reason: *off
    remedy: *remove
  - name: cloud-init-not-enabled
    check: identity
    when: {file: [/usr/lib/systemd/system/cloud-init.service, /usr/lib/systemd/system/cloud-init-network.service]}
    unless:
      - *other_agent
      - file: [/etc/systemd/system/*.wants/cloud-init.service, /etc/systemd/system/*.wants/cloud-init-network.service,
               /usr/lib/systemd/system/*.wants/cloud-init.service, /usr/lib/systemd/system/*.wants/cloud-init-network.service]
    reason: "it is not enabled, so a node gets no hostname, keys or user data of its own"
    remedy: "list it under units.enable, with cloud-init-local, cloud-config and cloud-final"
  - name: build-arguments
    check: identity
    when:
      argument: ["ds=nocloud*[;,]s*=*", "cloud-config-url=*", "ip=[0-9]*", "BOOTIF=*", "ifname=*", "systemd.hostname=*",
                 "systemd.machine_id=[0-9a-f][0-9a-f]*"]
    reason: "every node boots with the name, the address or the user data of one machine"
    remedy: *argument
  - name: fixed-mac-address
    check: identity
    when:
      leftover: [/etc/netplan/*.yaml, /etc/systemd/network/*.network, /etc/systemd/network/*.link, /etc/network/interfaces,
                 /etc/network/interfaces.d/*, /etc/udev/rules.d/*.rules, /etc/cloud/cloud.cfg.d/*.cfg]
      line: ["*mac*address*??:??:??:??:??:??*", "*MACAddress=??:*", "hwaddress *", "*ATTR{address}==???:??:*"]
    reason: "it is for another machine's MAC address, so a node has no network unless cloud-init writes the file anew"
    remedy: "replace the file under files with one that matches by name or driver, or remove it and let cloud-init set up the network"
  - name: fixed-ip-address
    check: identity
    when:
      leftover: [/etc/netplan/*.yaml, /etc/systemd/network/*.network, /etc/network/interfaces, /etc/network/interfaces.d/*,
                 /etc/NetworkManager/system-connections/*, "/etc/sysconfig/network-scripts/ifcfg-[!l]*"]
      line: ["- [1-9]*.*.*.*/[0-9]*", "- [\"'][1-9]*.*.*.*/[0-9]*", "addresses: [[]*/[0-9]*", "Address=[1-9]*",
             "iface * static", "address1=[1-9]*", "IPADDR*=*[1-9]*"]
    reason: "every node takes this address, unless cloud-init writes the file anew"
    remedy: "replace the file under files with one that uses DHCP, or remove it and let cloud-init set up the network"
  - name: fixed-disk
    check: identity
    when:
      leftover: [/etc/fstab, /etc/crypttab]
      line: ["*/dev/disk/by-id/ata-*", "*/dev/disk/by-id/scsi-*", "*/dev/disk/by-id/wwn-*", "*/dev/disk/by-id/nvme-*",
             "*/dev/disk/by-id/virtio-*"]
    reason: "it names a disk by a serial number that no node's disk has"
    remedy: "name the volume by UUID or LABEL, in a hook or under files"
  - name: login-password
    check: identity
    when: {leftover: /etc/shadow, line: "*:$*"}
    reason: "every node takes this account's password, and whoever has the image can try to crack it"
    remedy: 'hooks: [{run: "usermod --password ''!'' NAME"}]'
  - name: cluster-state
    check: identity
    when:
      leftover: [/etc/kubernetes/kubelet.conf, /var/lib/kubelet/pki/*, /var/lib/etcd/member/snap/db,
                 /var/lib/calico/nodename, /var/lib/cni/networks/*/last_reserved_ip.*]
    reason: "the image has been a node, so kubeadm refuses it or every node poses as that one"
    remedy: 'hooks: [{run: "rm -rf /etc/kubernetes/*.conf /etc/kubernetes/pki /var/lib/kubelet/pki /var/lib/etcd /var/lib/calico /var/lib/cni"}]'
  - name: pinned-interfaces
    check: identity
    when: {leftover: /etc/udev/rules.d/70-persistent-net.rules, line: "*ATTR{address}*"}
    reason: "it keeps the first interface's name for another machine's MAC address, so a node may have no network"
    remedy: *remove
