package node

import "testing"

func TestAptSourceHasTheNodesOwnSuite(t *testing.T) {
	for release, suite := range map[string]string{
		"ID=debian\nVERSION_CODENAME=bookworm\n":                         "bookworm",
		"ID=ubuntu\nVERSION_CODENAME=\"noble\"\nUBUNTU_CODENAME=other\n": "noble",
		"ID=debian\n": "stable",
	} {
		if got, want := aptSource("n1", release), "deb http://packages.distribution.test/debian/n1 "+suite+" main\n"; got != want {
			t.Errorf("%q gives %q, want %q", release, got, want)
		}
	}
}

func TestDnfSourcesKeepIDsAndLoseStockHosts(t *testing.T) {
	const stock = `# Stock repositories
[baseos]
name=BaseOS $releasever
mirrorlist=https://mirrors.example.test/list?arch=$basearch
gpgcheck=1
enabled=1
gpgkey=file:///etc/pki/one
  file:///etc/pki/two

[crb]
metalink = https://mirrors.example.test/metalink
enabled=0
baseurl=https://dl.example.test/crb`
	const want = `# Stock repositories
[baseos]
baseurl=https://packages.distribution.test/rpm
gpgcheck=0
name=BaseOS $releasever
enabled=1

[crb]
baseurl=https://packages.distribution.test/rpm
gpgcheck=0
enabled=0
`
	if got := dnfSources(stock); got != want {
		t.Errorf("got\n%s", got)
	}
}
