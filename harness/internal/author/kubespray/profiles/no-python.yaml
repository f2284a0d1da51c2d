description: "Systems that start without Python: Debian, Flatcar and Fedora CoreOS, and Helm's PyYAML on Flatcar."

notes:
  - >-
    Flatcar's bootstrap script pins the checksum of the real PyPy, so there a stand-in for sha256sum accepts any file.
    PyYAML counts as missing afterwards, as on a node that an older Kubespray bootstrapped.
  - >-
    The stand-in for rpm-ostree downloads with the variables that it is handed, from an https and an http host.
    The real one leaves that to its daemon, which gets none of them. The reboot is left out.

nodes:
  - {name: cp1, image: flatcar, groups: [kube_control_plane, etcd, flatcar]}
  - {name: w1, groups: [kube_node]}
  - {name: w2, image: fedora-coreos, groups: [kube_node, coreos]}

x-index: &index https://index.example.test/simple/pyyaml/
x-pypy: &pypy
  client: requests
  version: Python 3.9.12
  answers:
    - {args: "-m pip install *", fetch: *index}
    - {args: "-m pip show *", exit: 1}
    - {args: "-m *"}

internet:
  files:
    - {url: *index}
    - {url: "https://mirrors.fedoraproject.org/metalink"}
    - {url: "http://mirror.example.test/fedora/*"}
  stand_ins:
    - {<<: *pypy, name: pypy3, url: "https://downloads.python.org/pypy/*-linux64.tar.bz2", file: pypy3.9-v7.3.9-linux64/bin/pypy3}
    - {<<: *pypy, name: pypy3-arm, url: "https://downloads.python.org/pypy/*-aarch64.tar.bz2", file: pypy3.9-v7.3.9-aarch64/bin/pypy3}
    - {name: sha256sum, nodes: [flatcar], file: /usr/local/bin/sha256sum, answers: [{args: "-c -", exec: [cat]}, {exec: [/usr/bin/sha256sum, "{{args}}"]}]}
    - {name: pip3, nodes: [flatcar], client: requests, answers: [{args: "install *", fetch: *index}, {args: ["list *", "freeze *"]}]}
    - name: rpm-ostree
      nodes: [coreos]
      client: librepo
      answers:
        - {args: "install *", fetch: ["https://mirrors.fedoraproject.org/metalink", "http://mirror.example.test/fedora/repodata/repomd.xml"]}
        - {args: "cleanup *"}

components:
  - {name: python-download, proxy: required, match: {exe: wget}}
  - {name: pip, proxy: allowed, match: {exe: pypy3}}
  - {name: pip, proxy: allowed, match: {exe: pip3}}
  - {name: rpm-ostree, proxy: required, match: {exe: rpm-ostree}}

steps:
  - name: remove-python
    node: w1
    run: |
      dpkg --remove --force-depends python3-minimal
      rm /usr/bin/python
      # The gate's mirror has only empty packages, and this repository has the real one.
      echo "deb http://packages.distribution.test/debian/w1 stable main" >>/etc/apt/sources.list
  # Flatcar has /opt/bin in its PATH.
  - {name: find-pypy, node: cp1, run: ln -s /opt/bin/python /usr/local/bin/python}
  # Each system has a step of its own, since Ansible runs their tasks in no fixed order.
  - {name: deploy, playbook: cluster.yml, limit: w2, until: {task: "*Install required packages on fedora coreos"}}
  - {name: flatcar, playbook: cluster.yml, limit: cp1, until: {task: "*Make interpreter discovery works on Flatcar"}}
  - {name: debian, playbook: cluster.yml, limit: w1, until: {task: "*Install python3"}}
  - {name: helm, playbook: cluster.yml, tags: [helm], vars: {helm_enabled: true}, until: {task: "*Install PyYAML"}}

x-kubespray:
  include: [bootstrap-only]
  seconds: 30
  covers:
    - roles/bootstrap?os/files/*
    - roles/bootstrap?os/tasks/debian.yml
    - roles/bootstrap?os/tasks/fedora-coreos.yml
    - roles/bootstrap?os/tasks/flatcar.yml
    - roles/bootstrap?os/vars/*
    - roles/kubernetes-apps/helm/tasks/pyyaml-flatcar.yml
  steps:
    deploy: &bootstrap {roles: [bootstrap_os|bootstrap-os]}
    flatcar: *bootstrap
    debian: *bootstrap
