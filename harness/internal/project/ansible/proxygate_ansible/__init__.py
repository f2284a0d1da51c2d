"""What proxygate's callback plugin knows about an Ansible project. It runs on the controller, in Ansible's own Python."""

from . import login

# This holds for every Ansible that loads the plugin, including one that a user runs by hand in a kept lab.
login.define_ansible_user()
