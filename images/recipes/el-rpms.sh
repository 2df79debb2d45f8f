# shellcheck shell=bash disable=SC2034,SC2154  # images/build reads and sets these
# Signed RPMs, split and related as EL10's are: base/ is what the stand-ins have installed, repo/ a repository.
uses=(lib/rootfs.sh lib/rpms.sh files/el-nftables files/el-extras)
needs=(el-root)

# The modules that EL10 keeps in kernel-modules-extra.
extra_modules='/net/netfilter/(xt_|nft_compat|ipset/)|/net/ipv[46]/netfilter/(ip6?_tables|ip6?table_|ip6?t_|arp)'
extra_modules+='|/net/bridge/(br_netfilter|netfilter/ebt)|/net/sctp/'

# kernel_packages RELEASE DIRECTORY: expects the payloads to be staged.
kernel_packages() {
    local release=$1 directory=$2 part
    pack "$directory" kernel-core "$release" <<SPEC
AutoReqProv: no
Provides: kernel-uname-r = $release, kernel-core-uname-r = $release, installonlypkg(kernel)
Requires: kernel-modules-core-uname-r = $release
SPEC
    pack "$directory" kernel "$release" <<SPEC
Provides: installonlypkg(kernel)
Requires: kernel-core-uname-r = $release, kernel-modules-uname-r = $release
Requires: ((kernel-modules-extra-uname-r = $release) if kernel-modules-extra-matched)
SPEC
    for part in modules-core modules; do
        pack "$directory" "kernel-$part" "$release" <<SPEC
AutoReqProv: no
Provides: kernel-$part-uname-r = $release, installonlypkg(kernel-module)
Requires: kernel-uname-r = $release
SPEC
    done
    mkdir -p "$work/payload/kernel-modules-extra"
    cp -rT "$images/files/el-extras" "$work/payload/kernel-modules-extra"
    pack "$out/repo" kernel-modules-extra "$release" <<SPEC
AutoReqProv: no
Provides: kernel-modules-extra-uname-r = $release, installonlypkg(kernel-module)
Requires: kernel-uname-r = $release, kernel-modules-uname-r = $release, kernel-modules-core-uname-r = $release
Requires(post): /usr/sbin/depmod
%post
/usr/sbin/depmod -a $release
SPEC
    pack "$out/repo" kernel-modules-extra-matched "$release" </dev/null
}

kernels() {
    local root=$1 release modules trap_release=6.12.999+deb13-trap
    release=$(kernel_release "$root")
    modules=usr/lib/modules/$release
    (cd "$root" && find "$modules/kernel" -type f) >"$work/modules"
    grep -E "$extra_modules" "$work/modules" | tee "$out/extra-modules" | stage kernel-modules-extra "$root"
    grep -vE "$extra_modules" "$work/modules" | stage kernel-modules-core "$root"
    echo "$modules/modules.order" | stage kernel-modules-core "$root"
    printf '%s\n' "$modules"/modules.builtin{,.modinfo} "boot/vmlinuz-$release" | stage kernel-core "$root"
    kernel_packages "$release" "$out/base"

    # The trap: whoever asks for the extras without a version gets these, and a second kernel with them.
    install -D -m 644 "$root/boot/vmlinuz-$release" "$work/payload/kernel-core/boot/vmlinuz-$trap_release"
    kernel_packages "$trap_release" "$out/repo"
}

build() {
    local root=${input[el-root]}/root pair
    new_key "$out/signing" "stand-in repository"
    cp "$out/signing/key.asc" "$out/key.asc"

    for pair in glibc:libc6 bash:bash kmod:kmod libmnl:libmnl0 iptables-libs:libxtables12 jansson:libjansson4 \
        gmp:libgmp10 libedit:libedit2; do
        deb_files "$root" "${pair#*:}" | stage "${pair%:*}" "$root"
        {
            echo 'AutoReq: no'
            [[ $pair != bash:* ]] || echo 'Provides: /bin/sh'
            [[ $pair != glibc:* ]] || echo 'Provides: rtld(GNU_HASH)'
        } | pack "$out/base" "${pair%:*}" 1-1.el10
    done
    echo usr/bin/systemctl | stage systemd "$root"
    echo 'AutoReq: no' | pack "$out/base" systemd 257-1.el10
    for pair in redhat-release rocky-release rh-amazon-rhui-client google-compute-engine; do
        pack "$out/base" "$pair" 10.0-1.el10 </dev/null
    done
    echo 'Requires: nftables' | pack "$out/base" firewalld 2.3.0-1.el10
    kernels "$root"

    deb_files "$root" libnftnl11 | stage libnftnl "$root"
    pack "$out/repo" libnftnl 1.2.9-1.el10 </dev/null
    deb_files "$root" libnftables1 nftables | grep -E '^usr/(sbin/nft|lib/.*\.so)' | stage nftables "$root"
    cp -rT "$images/files/el-nftables" "$work/payload/nftables"
    pack "$out/repo" nftables 1.1.3-1.el10 <<'SPEC'
Epoch: 1
Requires(post): /usr/bin/systemctl
Recommends: ipset
%post
/usr/bin/systemctl --no-reload preset nftables.service || :
SPEC
    deb_files "$root" libipset13t64 | stage ipset-libs "$root"
    pack "$out/repo" ipset-libs 7.22-1.el10 </dev/null
    echo usr/sbin/ipset | stage ipset "$root"
    pack "$out/repo" ipset 7.22-1.el10 </dev/null

    sign "$out/signing" "$out"/{base,repo}/*.rpm
    createrepo_c --quiet --no-database "$out/repo"
}
