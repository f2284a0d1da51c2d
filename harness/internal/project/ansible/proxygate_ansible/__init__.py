"""What proxygate's callback plugin knows about an Ansible project. It runs on the controller, in Ansible's own Python."""
