# A pull over plain HTTP, the only one for which a runtime reads HTTP_PROXY.
internet:
  images: [{name: "registry.example.test:80/*"}]
x-kubespray:
  probes:
    - {name: pull-plain, pull: "registry.example.test:80/probe:{step}"}
