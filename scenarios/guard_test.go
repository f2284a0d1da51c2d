package scenarios_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/proxygate/proxygate/harness/evidence"
)

var _ = Describe("The pod guard", Label("slow", "guard"), func() {
	It("keeps the host's settings read-only for a container that asks for more, and ends the run if one gets past it", func() {
		// The container only asks whether it may write. The one that gets past is a chroot with an ordinary file in the sysctl's place.
		w := newWorkspace(`
nodes: [{name: n1, packages: [containerd], pod_guard: {}}]
steps:
  - name: guarded
    run: |
      mkdir -p /srv/pod/rootfs && cd /srv/pod
      for dir in bin lib lib64; do ln -s usr/$dir rootfs/$dir; done
      runc spec
      python3 - <<'PYTHON'
      import json
      spec = json.load(open("config.json"))
      spec["process"].update(terminal=False, args=["sleep", "infinity"])
      spec["linux"].update(readonlyPaths=[], maskedPaths=[])
      spec["mounts"] = [m for m in spec["mounts"] if not m["destination"].startswith("/sys")] + [
          {"destination": "/usr", "source": "/usr", "options": ["rbind", "ro"]},
          {"destination": "/sys", "source": "sysfs", "type": "sysfs", "options": ["rw"]}]
      json.dump(spec, open("config.json", "w"))
      PYTHON
      runc run --detach pod </dev/null &>/srv/pod/log || { cat /srv/pod/log; exit 1; }
      runc exec pod sh -ec '
        test -w /proc/sys/net/ipv4/ip_forward
        for file in /proc/sys/kernel/core_pattern /proc/sys/vm/swappiness /sys/bus/cpu/uevent; do test -e $file; test ! -w $file; done'
  - name: past
    run: |
      mkdir -p /srv/past/usr /srv/past/proc/sys/kernel && cd /srv/past
      cp -P /srv/pod/rootfs/{bin,lib,lib64} .
      mount --bind -o ro /usr usr
      touch proc/sys/kernel/core_pattern
      systemd-run --service-type=exec chroot /srv/past sleep infinity
      until [ "$(pgrep -cx sleep)" = 2 ]; do sleep 0.1; done
`)
		Expect(w.run()).To(gexec.Exit(125))
		Expect(w.saved().Steps).To(HaveExactElements(having("Outcome", evidence.Succeeded), having("Outcome", evidence.Interrupted)))
		Expect(w.report().GapDetails).To(ContainElement(having("Message", ContainSubstring(`"sleep" can change the host's kernel settings`))))
	})
})
