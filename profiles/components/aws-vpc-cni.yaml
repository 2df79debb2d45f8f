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
