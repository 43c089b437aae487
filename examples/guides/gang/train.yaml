- hosts: gang
  gather_facts: false
  tasks:
    - name: Train on every node at once
      ansible.builtin.shell: "{{ dibs_command }} train.py"
