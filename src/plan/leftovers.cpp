#include "plan/leftovers.h"

namespace imagebake::leftovers {

const std::vector<Leftovers> paths{
    {.reason = "it is a key or a secret of one machine",
     .globs = words("/etc/ssh/ssh_host_* /etc/dropbear/*_host_key* /etc/dropbear/initramfs/*_host_key* "
                    "/var/lib/systemd/random-seed /var/lib/random-seed /var/lib/urandom/random-seed "
                    "/boot/loader/random-seed /boot/efi/loader/random-seed /efi/loader/random-seed "
                    "/var/lib/systemd/credential.secret /var/lib/NetworkManager/secret_key"),
     .is_secret = true},
    {.reason = "it is a credential of the build",
     .globs = words("~/.ssh/* ~/.kube ~/.docker/config.json ~/.dockercfg ~/.config/containers/auth.json "
                    "~/.config/helm/registry ~/.config/helm/repositories.yaml ~/.aws ~/.azure ~/.config/gcloud ~/.boto "
                    "~/.gsutil ~/.oci ~/.bluemix ~/.netrc ~/.git-credentials ~/.config/gh ~/.npmrc ~/.pypirc "
                    "~/.vault-token ~/.terraformrc ~/.terraform.d/credentials* ~/.gnupg/private-keys-v1.d "
                    "/etc/apt/auth.conf /etc/apt/auth.conf.d/* /var/lib/kubelet/config.json"),
     .is_secret = true},
    {.reason = "it is one machine's subscription",
     .globs = words("/etc/pki/consumer/* /etc/pki/entitlement/* /var/lib/rhsm/cache/* /var/lib/rhsm/facts/* "
                    "/var/lib/rhsm/packages/* /etc/insights-client/machine-id /etc/insights-client/.registered "
                    "/etc/sysconfig/rhn/systemid /etc/sysconfig/rhn/osad-auth.conf /var/lib/ubuntu-advantage/private/* "
                    "/var/lib/ubuntu-advantage/machine-token.json /var/lib/ubuntu-advantage/status.json "
                    "/var/lib/landscape/client/* /var/snap/canonical-livepatch/common/machine-token"),
     .is_secret = true},
    {.reason = "it is a repository that only the subscription opens",
     .globs = words("/etc/yum.repos.d/redhat.repo /etc/apt/sources.list.d/ubuntu-esm-* "
                    "/etc/apt/sources.list.d/ubuntu-fips* /etc/apt/sources.list.d/ubuntu-cis.* "
                    "/etc/apt/sources.list.d/ubuntu-usg.* /etc/apt/sources.list.d/ubuntu-realtime-kernel.*")},
    {.reason = "it enrols one machine with a domain or an agent's server",
     .globs = words("/etc/krb5.keytab /etc/ipa/default.conf /var/lib/ipa-client/sysrestore/* /var/lib/sss/db/* "
                    "/var/lib/sss/mc/* /var/lib/samba/private/secrets.* /var/lib/puppet/ssl/* "
                    "/etc/puppetlabs/puppet/ssl/* /etc/salt/minion_id /etc/salt/pki/minion/* /etc/chef/client.pem "
                    "/var/lib/tailscale/* /var/lib/waagent/* /var/lib/amazon/ssm/* /etc/google_instance_id"),
     .is_secret = true},
    {.reason = name_reason,
     .globs = words("/etc/nvme/hostnqn /etc/nvme/hostid /etc/iscsi/initiatorname.iscsi /etc/hostid /var/lib/yum/uuid "
                    "/var/lib/dnf/repos/*/countme /var/lib/docker/engine-id")},
    {.reason = "it describes the disks of one machine",
     .globs =
         words("/etc/lvm/devices/system.devices /etc/lvm/devices/backup/* /etc/lvm/archive/* /etc/lvm/cache/.cache "
               "/etc/multipath/wwids /etc/multipath/bindings /etc/blkid.tab* /etc/blkid/blkid.tab* "
               "/boot/grub*/device.map /boot/initramfs-*kdump.img /var/lib/kdump/initr*")},
    {.reason = "it is one machine's lease or interface",
     .globs = words("/var/lib/NetworkManager/* /var/lib/dhcp/*.leases /var/lib/dhclient/*.lease* /var/lib/dhcpcd/* "
                    "/etc/dhcpcd.duid /etc/udev/rules.d/70-persistent-net.rules")},
    {.reason = "it is cloud-init's record of one instance",
     .globs = words("/var/lib/cloud/instance /var/lib/cloud/instances/* /var/lib/cloud/data/* /var/lib/cloud/sem/* "
                    "/var/lib/cloud/seed/* /var/lib/cloud/hotplug.enabled")},
    {.reason = "it is a job of the build's machine, which every node would run",
     .globs = words("/var/spool/cron/* /var/spool/cron/crontabs/* /var/spool/cron/atjobs/[!.]* /var/spool/at/[!.]* "
                    "/forcefsck /.unconfigured"),
     .only_files = true},
    {.reason = "it is an old copy of a file",
     .globs = words("/etc/passwd- /etc/shadow- /etc/group- /etc/gshadow- /etc/sub[ug]id- /var/backups/* /etc/*~ "
                    "/etc/*/*~ /etc/*.bak /etc/*/*.bak"),
     .only_files = true},
    {.reason = history_reason,
     .globs = words("~/.*_history ~/.lesshst ~/.viminfo ~/.wget-hsts ~/.ansible/tmp /root/anaconda-ks.cfg "
                    "/root/original-ks.cfg /root/initial-setup-ks.cfg /root/anaconda-post.log /root/install.log* "
                    "/var/log/journal/* /var/log/installer /var/log/anaconda /tmp/* /var/tmp/* /var/crash/* "
                    "/var/spool/abrt/* /var/lib/systemd/coredump/* /var/lib/systemd/pstore/* /var/lib/systemd/timers/* "
                    "/var/lib/dnf/history* /var/lib/logrotate.status /var/lib/logrotate/* /var/lib/faillock/* "
                    "/var/lib/lastlog/* /var/lib/wtmpdb/* /var/lib/chrony/*drift /var/account/pacct* /var/mail/* "
                    "/var/spool/mail/*")},
    {.reason = "it is a cache of packages or of their lists",
     .globs = words("/var/cache/apt/archives/*.deb /var/cache/apt/*.bin /var/lib/apt/lists/*_* /var/cache/dnf/* "
                    "/var/cache/libdnf5/* /var/cache/yum/* /var/lib/rpm/__db.*")},
};

const std::vector<LeftoverLines> lines{
    {.reason = "it names the interface of one machine",
     .files = words("/etc/NetworkManager/system-connections/* /etc/sysconfig/network-scripts/ifcfg-*"),
     .lines = words("uuid=* hwaddr=* macaddr=* mac-address=* cloned-mac-address=??:* hostname=* dhcp?hostname=*")},
    {.reason = name_reason,
     .files = words("/etc/sysconfig/network /etc/machine-info"),
     .lines = words("hostname=* dhcp_hostname=* pretty_hostname=*")},
    {.reason = "it names the proxy of the build",
     .files = words("/etc/apt/apt.conf /etc/apt/apt.conf.d/* /etc/dnf/dnf.conf /etc/environment"),
     .lines = words("acquire::*::proxy\"*; proxy=* proxy_username=* proxy_password=* *http_proxy=* *https_proxy=* "
                    "*no_proxy=*")},
    {.reason = "it names the installer's disc",
     .files = {"/etc/apt/sources.list"},
     .lines = words("debcdrom:* deb*]cdrom:* deb*file:///cdrom*")},
    {.reason = "cloud-init let the build log in by password",
     .files = {"/etc/ssh/sshd_config.d/50-cloud-init.conf"},
     .lines = {"passwordauthenticationyes"}},
};

const Leftovers installer_settings{
    .reason = "the installer wrote it for one machine",
    .globs = words("/etc/cloud/cloud.cfg.d/99-installer.cfg /etc/cloud/cloud.cfg.d/curtin-preserve-sources.cfg "
                   "/etc/cloud/cloud.cfg.d/20-disable-cc-dpkg-grub.cfg")};
const Leftovers beside_installer_settings{.reason = installer_settings.reason, .globs = {"/etc/cloud/ds-identify.cfg"}};

const Leftovers networks{
    .reason = "it describes the network of one machine",
    .globs = words("/etc/netplan/50-cloud-init.yaml /etc/netplan/00-installer-config*.yaml /etc/netplan/01-netcfg.yaml "
                   "/etc/network/interfaces.d/50-cloud-init* /etc/systemd/network/10-cloud-init-* "
                   "/etc/NetworkManager/system-connections/cloud-init-* /etc/NetworkManager/conf.d/99-cloud-init.conf "
                   "/etc/NetworkManager/conf.d/30-cloud-init-ip6-addr-gen-mode.conf "
                   "/etc/cloud/cloud.cfg.d/9?-installer*.cfg /etc/cloud/cloud.cfg.d/50-curtin-networking.cfg "
                   "/etc/cloud/cloud.cfg.d/*subiquity-disable-cloudinit-networking.cfg")};

}  // namespace imagebake::leftovers
