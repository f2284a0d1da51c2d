collections:
  - name: community.general
  - {name: ./vendor/net, type: dir}
roles:
  - {name: acme.base, src: "git+BASE"}
