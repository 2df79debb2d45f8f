# shellcheck shell=bash disable=SC2154  # images/build sets the lower-case variables
# Packing files of a Debian root as RPMs.

# stage NAME ROOT: copies the files named on standard input from ROOT into the payload of package NAME.
stage() {
    mkdir -p "$work/payload/$1"
    tar -C "$2" --no-recursion -cf - -T - | tar -C "$work/payload/$1" -xf -
}

# deb_files ROOT PACKAGE...: the files and links that these Debian packages have in ROOT.
deb_files() {
    local root=$1 path
    shift
    dpkg-query --admindir="$root/var/lib/dpkg" -L "$@" | while read -r path; do
        if [[ $path == /* && (-f $root$path || -L $root$path) ]]; then echo "${path#/}"; fi
    done
}

# pack DIRECTORY NAME VERSION-RELEASE: builds NAME from its payload, with the spec lines on standard input.
pack() {
    local directory=$1 name=$2 version=$3 payload=$work/payload/$2
    local release=${version#*-}
    mkdir -p "$payload" "$directory"
    {
        printf 'Name: %s\nVersion: %s\nRelease: %s\n' "$name" "${version%%-*}" "${release//-/.}"
        printf 'Summary: Stand-in for the EL10 package\nLicense: as in Debian\n'
        sed '0,/^%[a-z]/s//%description\nStand-in.\n&/' | tee "$work/relations"
        grep -q '^%description' "$work/relations" || printf '%%description\nStand-in.\n'
        echo %files
        (cd "$payload" && find . -mindepth 1 \( ! -type d -o -path './usr/lib/modules/*' \) -printf '%y "/%P"\n') |
            sed 's/^d /%dir /; s|^f "/etc/|%config(noreplace) "/etc/|; s/^[fl] //'
    } >"$work/$name.spec"
    rpmbuild --quiet -bb --target "$arch" --buildroot "$payload" "$work/$name.spec" \
        --define "_topdir $work/rpmbuild" --define "_rpmdir $directory" --define '_build_id_links none' \
        --define '_build_name_fmt %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm' \
        --define '_binary_payload w1.zstdio' --define '__os_install_post %{nil}' \
        --define '_wrong_version_format_terminate_build 0' # Debian's kernel releases have two hyphens
    rm -rf "$payload"
}

# new_key DIRECTORY NAME: makes a signing key, and exports it as DIRECTORY/key.asc.
new_key() {
    install -d -m 700 "$1"
    gpg --homedir "$1" --batch --passphrase '' --quick-generate-key "$2" rsa3072 sign never
    gpg --homedir "$1" --armor --export >"$1/key.asc"
    gpgconf --homedir "$1" --kill all
}

# sign KEY-DIRECTORY RPM...
sign() {
    local home=$1
    shift
    rpmsign --addsign --define "_gpg_path $home" --define '_gpg_name stand-in' --define "__gpg $(command -v gpg)" "$@"
    gpgconf --homedir "$home" --kill all
}
