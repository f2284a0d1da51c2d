# Changes that the generator makes and that do no harm, judged from Kubespray's source and not by what the gate says.
# The judgements are model-labelled. Each pattern is a glob for "KIND FILE:LINE WHAT". Every other change counts as harmful.
- patterns: ["* test-infra/*"]
  reason: It builds upstream's CI images, and no deploy runs it.
- patterns: ["* roles/kubernetes/node/templates/http-proxy.conf.j2:*"]
  reason: No task renders this template.
- patterns: ["drop-entry * ALL_PROXY of *", "drop-entry * all_proxy of *", "drop-entry * FTP_PROXY of *", "drop-entry * ftp_proxy of *"]
  reason: The cluster's programs are written in Go or use Python's urllib for HTTP, and neither reads these.
- patterns: ["drop-entry * NO_PROXY of proxy_disable_env", "drop-entry * no_proxy of proxy_disable_env"]
  reason: With the proxy variables emptied, a list of exceptions changes no request.
- patterns: ["drop-environment playbooks/boilerplate.yml:*"]
  reason: The play only writes an SSH configuration on the controller.
- patterns: ["drop-environment playbooks/scale.yml:54 *", "drop-environment playbooks/scale.yml:66 *"]
  reason: The play and its only command have the same environment, so either is enough.
- patterns: ["* roles/bootstrap_os/tasks/fedora-coreos.yml:*"]
  reason: rpm-ostree leaves its downloads to a daemon, which never gets the command's variables.
- patterns: ["misspell-variable roles/bootstrap_os/tasks/opensuse.yml:21 *"]
  reason: The task only creates a file that openSUSE ships, and https_proxy still makes its condition true.
- patterns: ["drop-environment roles/*/meta/main.yml:* proxy_env"]
  reason: >-
    These depend on helm-apps, whose tasks and download each have proxy_env of their own. The one task that needs the inherited one
    installs PyYAML on Flatcar, which the bootstrap has done already.
