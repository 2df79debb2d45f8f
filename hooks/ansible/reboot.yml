# Reboots nodes and returns only when it is safe to connect to them for long.
#   ansible-playbook -i inventory/mycluster/hosts.yaml reboot.yml [-e imagebake_expect_cilium=true]
# It uses kubespray's group by default, and can be imported before or after kubespray's playbooks.
- name: Reboot and wait until each node is ready
  hosts: "{{ imagebake_hosts | default('k8s_cluster') }}"
  serial: "{{ imagebake_serial | default(1) }}"
  become: true
  gather_facts: false
  vars:
    # A new connection for each poll: Cilium cuts off any that is older than its host firewall.
    # One that is cut off in the middle of a poll ends within 15 seconds.
    ansible_ssh_args: >-
      -o ControlMaster=no -o ControlPath=none -o ServerAliveInterval=5 -o ServerAliveCountMax=3
  tasks:
    - name: Reboot, then poll imagebake-verify
      ansible.builtin.reboot:
        connect_timeout: 15
        reboot_timeout: "{{ imagebake_reboot_timeout | default(900) }}"
        test_command: >-
          /usr/sbin/imagebake-verify ready
          {{ '--expect-cilium' if imagebake_expect_cilium | default(false) | bool else '' }}
