schema: 1
description: The Amazon VPC CNI
components: [cni-host]
cni: aws-vpc-cni
modules:
  require:
    - {name: xt_connmark, reason: "the VPC CNI routes the replies of NodePorts by connection marks"}
units:
  mask:
    - {name: nm-cloud-setup.service, reason: &rules "it replaces the routing rules of the VPC CNI, which cuts pods off"}
    - {name: nm-cloud-setup.timer, reason: *rules}
firewall:
  allow:
    - {protocol: tcp, ports: [61678], from: [nodes, pods], reason: "the VPC CNI's metrics"}
  interfaces:
    - {name: "eni*", reason: "the VPC CNI's pods reach their node through these"}
files:
  - path: /etc/NetworkManager/conf.d/imagebake-aws-vpc-cni.conf
    if_exists: /usr/sbin/NetworkManager
    reason: "NetworkManager would take over the pods' interfaces and remove their routes"
    content: |
      [device-imagebake-aws-vpc-cni]
      match-device=interface-name:eni*
      managed=0
  - path: /etc/systemd/network/05-imagebake-aws-vpc-cni.network
    if_exists: /usr/lib/systemd/systemd-networkd
    reason: "networkd would configure the pods' interfaces"
    content: |
      [Match]
      Name=eni*

      [Link]
      Unmanaged=yes
  - path: /etc/cloud/cloud.cfg.d/90-imagebake-aws-vpc-cni.cfg
    if_exists: /usr/bin/cloud-init
    reason: "cloud-init would configure each interface that the VPC CNI attaches"
    content: |
      updates:
        network:
          when: [boot-new-instance]
  # Only with cloud-init, which writes the profile of the first interface.
  - path: /etc/NetworkManager/conf.d/imagebake-aws-vpc-cni-hotplug.conf
    if_exists: /usr/bin/cloud-init
    reason: "NetworkManager would run DHCP on each interface that the VPC CNI attaches"
    content: |
      [main]
      no-auto-default=*
hazards:
  - name: cloud-init-hotplug
    check: services
    when: {file: /usr/bin/cloud-init}
    unless: {file: /etc/cloud/cloud.cfg.d/*.cfg, line: "when: [[]boot-new-instance]"}
    reason: &taken "the interfaces that the VPC CNI attaches get addresses and routes, and their pods are cut off"
    remedy: "bake the original image with the component aws-vpc-cni, which turns the hotplug off"
  - name: cloud-init-hotplug-asked-for
    check: services
    when: {file: /etc/cloud/cloud.cfg.d/*.cfg, line: ["when:*hotplug*", "- hotplug"]}
    reason: *taken
    remedy: "take 'hotplug' out of that list, in a hook or under files"
  - name: hotplug-rules
    check: services
    when: {file: [/etc/udev/rules.d/*-cloud-init-hook-hotplug.rules, /usr/lib/udev/rules.d/99-vpc-policy-routes.rules]}
    reason: *taken
    remedy: "files: [{path: {file}, absent: true}], and leave 'hotplug' out of the user data"
  - name: networkmanager-hotplug
    check: services
    when: {enabled: NetworkManager.service}
    unless:
      file: [/etc/NetworkManager/NetworkManager.conf, /etc/NetworkManager/conf.d/*.conf, /usr/lib/NetworkManager/conf.d/*.conf]
      line: "no-auto-default=[*]"
    reason: *taken
    remedy: >-
      baking with aws-vpc-cni mends that where there is cloud-init. Elsewhere, give the first interface a profile, and
      add files: [{path: /etc/NetworkManager/conf.d/no-auto.conf, content: "[main]\nno-auto-default=*\n"}]
  - name: no-first-profile
    check: services
    when:
      - file: [/etc/cloud/cloud.cfg, /etc/cloud/cloud.cfg.d/*.cfg]
        line: ["config: disabled", "network: *config: disabled*"]
      - &ours {file: /etc/NetworkManager/conf.d/imagebake-aws-vpc-cni-hotplug.conf}
      - {enabled: NetworkManager.service}
    unless: &profiles {file: [/etc/NetworkManager/system-connections/*, /etc/netplan/*.yaml]}
    fails: true
    reason: &none "neither cloud-init nor NetworkManager would configure the first interface"
    remedy: &keep "give it a profile under files, or add drop: {files: [/etc/NetworkManager/conf.d/imagebake-aws-vpc-cni-hotplug.conf]}"
  - name: no-first-profile-without-cloud-init
    check: services
    when: [{file: /etc/cloud/cloud-init.disabled}, *ours, {enabled: NetworkManager.service}]
    unless: *profiles
    fails: true
    reason: *none
    remedy: *keep
