# The spec replaces each FAULT variable with true or false.
version: 1
nodes:
  - {name: builder, packages: [busybox-static, maven, podman]}
  - {name: runner, image: debian13, packages: [busybox-static, docker.io, docker-cli]}
internal: [corp.test]
internet:
  files:
    - {url: "http://wiki.corp.test/", text: ok}
    - url: http://nexus.corp.test/org/root/2/root-2.pom
      text: <project><modelVersion>4.0.0</modelVersion><groupId>org</groupId><artifactId>root</artifactId><version>2</version><packaging>pom</packaging></project>
steps:
  - name: maven
    node: builder
    run: |
      domain='*.corp.test'
      if $FAULT; then domain=.corp.test; fi
      mkdir -p /root/.m2 /srv/project
      cd /srv/project
      cat >/root/.m2/settings.xml <<END
      <settings>
        <proxies><proxy><host>proxy.lab.test</host><port>3128</port><nonProxyHosts>builder|runner|10.77.*|$domain</nonProxyHosts></proxy></proxies>
        <mirrors><mirror><id>nexus</id><mirrorOf>*</mirrorOf><url>http://nexus.corp.test/</url></mirror></mirrors>
      </settings>
      END
      cat >pom.xml <<END
      <project>
        <modelVersion>4.0.0</modelVersion><artifactId>child</artifactId><packaging>pom</packaging>
        <parent><groupId>org</groupId><artifactId>root</artifactId><version>2</version><relativePath/></parent>
      </project>
      END
      mvn --batch-mode --quiet validate
  - name: podman
    node: builder
    run: |
      printf '[storage]\ndriver="vfs"\nrunroot="/run/storage"\ngraphroot="/var/lib/containers/storage"\n' >/etc/containers/storage.conf
      tar -C /bin -c busybox | podman import -q - localhost/busybox
      printf '[engine]\nenv = ["http_proxy=%s"]\n' $LAB_PROXY_URL >/etc/containers/containers.conf
      $FAULT || printf '[containers]\nhttp_proxy = false\n' >>/etc/containers/containers.conf
      podman run --rm --network host --ulimit host localhost/busybox /busybox wget -qO- http://wiki.corp.test/
  - name: docker
    node: runner
    run: |
      cat >/etc/docker/daemon.json <<END
      {
        "storage-driver": "vfs", "bridge": "none", "iptables": false,
        "proxies": {"https-proxy": "$LAB_PROXY_URL", "no-proxy": "builder,runner,10.77.0.0/24,corp.test"}
      }
      END
      $FAULT || systemctl restart docker
