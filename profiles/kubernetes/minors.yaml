# What `kubernetes: {version: ...}` needs, by minor release. A minor stays here for good, since baked images name it.
# Each part is a file beside this one, in the schema of profiles. It counts where its `applies_to` fits, and may hold
# {minor}, {version}, {containerd}, {kubernetes_site} and {containerd_site}. kubeadm itself is asked for its images.
sites:
  kubernetes: https://pkgs.k8s.io
  containerd: https://download.docker.com
not_with: [k3s, rke2, kops]
worker_images: [pause, kube-proxy]  # a control plane gets all that kubeadm lists

x-fatal: &fatal  # the hazards that would stop kubelet, kubeadm or every pod
  [cgroup-controllers, kernel-options, no-namespaces, noexec-cni, read-only-state, swap, swap-service, zram,
   swap-at-first-boot, no-util-linux, cluster-state]

# `end_of_life` is as Kubernetes's release schedule has it, and `recommended` as containerd's RELEASES.md does.
minors:
  "1.33":
    end_of_life: "2026-06-28"
    parts: [node, el, deb, ubuntu, debian]
    containerd: {least: "1.7", recommended: [1.7.24, 2.0.4, "2.1"]}
    fatal_hazards: *fatal
  "1.34":
    end_of_life: "2026-10-27"
    parts: [node, el, deb, ubuntu, debian]
    containerd: {least: "1.7", recommended: [1.7.28, 2.0.6, 2.1.3]}
    fatal_hazards: *fatal
  "1.35":
    end_of_life: "2027-02-28"
    parts: [node, el, deb, ubuntu, debian]
    containerd: {least: "1.7", recommended: [1.7.28, 2.1.5, "2.2"]}
    fatal_hazards: [*fatal, cgroup-v1]
  "1.36":
    end_of_life: "2027-06-28"
    parts: [node, el, deb, ubuntu, debian-docker]
    containerd: {least: "2.2", recommended: ["2.2"]}
    fatal_hazards: [*fatal, cgroup-v1]
  "1.37":
    end_of_life: "2027-10-28"
    parts: [node, el, deb, ubuntu, debian-docker]
    containerd: {least: "2.2", recommended: ["2.2"]}  # taken over from 1.36, and not checked against RELEASES.md
    fatal_hazards: [*fatal, cgroup-v1]
