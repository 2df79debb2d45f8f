schema: 1
description: IPsec between nodes, for any CNI that offers it
modules:
  require:
    - {name: xfrm_user, reason: "the IKE daemon installs its keys through it"}
    - {name: esp4, reason: &esp "it encrypts the packets"}
    - {name: esp6, reason: *esp}
    - {name: gcm, reason: &cipher "the usual cipher of ESP, AES-GCM, needs it"}
    - {name: seqiv, reason: *cipher}
firewall:
  allow:
    - {protocol: udp, ports: [500], from: nodes, reason: "IKE; else no tunnel is negotiated"}
    - {protocol: udp, ports: [4500], from: nodes, reason: "IKE and ESP behind NAT"}
    - {protocol: esp, from: nodes, reason: "ESP (IP protocol 50); else tunnels come up and carry nothing"}
