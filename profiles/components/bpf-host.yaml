schema: 1
description: What stops a BPF data plane; cilium and calico-bpf require it
hazards:
  - name: bpf-options
    check: kernel-settings
    when: {kernel_lacks: [BPF_SYSCALL, BPF_JIT, NET_CLS_ACT, DEBUG_INFO_BTF]}
    reason: "the CNI cannot load its BPF programs"
    remedy: "reinstall the distribution's own kernel"
  - name: bpf-jit-hardening
    check: kernel-settings
    when: {sysctl: net.core.bpf_jit_harden, value: "2"}
    reason: "large BPF programs load slowly, or fail with error 524"
    remedy: "harden only those of unprivileged users, with sysctls: {{found}: 1}"
  - name: lockdown
    check: kernel-arguments
    when: {argument: lockdown=confidentiality}
    reason: "BPF programs may not read the kernel's memory, so some of the CNI's do not load"
    remedy: "kernel: {arguments: {remove: [lockdown=confidentiality], add: [lockdown=integrity]}}"
