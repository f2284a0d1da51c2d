package image

import (
	"encoding/pem"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestWhichProxyABuildGets(t *testing.T) {
	type env = map[string]string
	for _, tc := range []struct {
		name, config string
		shell, want  env
	}{
		{name: "none", want: env{}},
		{name: "the shell's, in either case and with no scheme", shell: env{"HTTP_PROXY": "a.test:1", "no_proxy": "x"},
			want: env{"http_proxy": "http://a.test:1", "no_proxy": "x"}},
		{name: "Docker's alone", config: `{"proxies": {"default": {"httpsProxy": "http://b.test:1", "noProxy": "y"}}}`,
			want: env{"https_proxy": "http://b.test:1", "no_proxy": "y"}},
		{name: "Docker's before the shell's", config: `{"proxies": {"default": {"httpProxy": "http://b.test:1"}}}`,
			shell: env{"https_proxy": "http://a.test:1", "no_proxy": "x"}, want: env{"http_proxy": "http://b.test:1"}},
		{name: "this engine's before the default", config: `{"proxies": {"default": {"httpProxy": "http://b.test:1"}, "ENGINE": {"httpProxy": "http://c.test:1"}}}`,
			want: env{"http_proxy": "http://c.test:1"}},
		{name: "a broken configuration", config: `{"proxies": `, shell: env{"http_proxy": "http://a.test:1"}, want: env{"http_proxy": "http://a.test:1"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			e := new(fakeEngine).start(t)
			write(t, os.Getenv("DOCKER_CONFIG")+"/config.json", strings.ReplaceAll(tc.config, "ENGINE", e.Host))
			for name, value := range tc.shell {
				t.Setenv(name, value)
			}
			if got, err := (builder{e, t.Output()}).findAccess(apt); err != nil || !maps.Equal(got.env, tc.want) {
				t.Errorf("got %v, %v", got.env, err)
			}
		})
	}
}

func TestPipSettings(t *testing.T) {
	new(fakeEngine).start(t)
	write(t, os.Getenv("HOME")+"/.pip/pip.conf", "[global]\nindex-url = https://old.test/\nproxy = http://me:a#b@proxy.test\ntrusted-host = file.test\n")
	write(t, os.Getenv("XDG_CONFIG_HOME")+"/pip/pip.conf",
		"\ufeff[install]\r\nindex_url = https://new.test/simple\r\n[global]\r\nuser = true\r\nextra-index-url =\r\n    https://a.test/\r\n    https://b.test/\r\n")
	t.Setenv("PIP_TRUSTED_HOST", "variable.test")
	got, err := pipSettings()
	if want := map[string]string{
		"PIP_INDEX_URL": "https://new.test/simple", "PIP_EXTRA_INDEX_URL": "https://a.test/ https://b.test/",
		"PIP_PROXY": "http://me:a#b@proxy.test", "PIP_TRUSTED_HOST": "variable.test",
	}; err != nil || !maps.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}

	t.Setenv("PIP_CONFIG_FILE", write(t, t.TempDir()+"/broken.conf", "[global\nsecret"))
	if _, err := pipSettings(); err == nil || !strings.Contains(err.Error(), "broken.conf") || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v", err)
	}
}

func TestLoopbackRoutes(t *testing.T) {
	for _, tc := range []struct{ address, rewritten, routes string }{
		{"http://proxy.test:3128", "", "map[]"},
		{"http://192.0.2.1:3128", "", "map[]"},
		{"http://me:pw@127.0.0.1:3128", "", "map[127.0.0.1:3128:127.0.0.1:3128]"},
		{"http://127.0.1.1", "", "map[127.0.1.1:80:127.0.1.1:80]"},
		{"https://localhost/simple", "", "map[127.0.0.1:443:localhost:443]"},
		{"http://me:pw@[::1]:3128/", "http://me:pw@127.0.0.1:3128/", "map[127.0.0.1:3128:[::1]:3128]"},
	} {
		a := access{env: map[string]string{"https_proxy": tc.address}}
		routes := fmt.Sprint(a.rewriteLoopback())
		if got := a.env["https_proxy"]; routes != tc.routes || (got != tc.address) != (tc.rewritten != "") || tc.rewritten != "" && got != tc.rewritten {
			t.Errorf("%s: got %s and %s", tc.address, got, routes)
		}
	}
}

func TestTheUsersSettingsReachTheBuildButNotTheImage(t *testing.T) {
	fake := fakeEngine{addedEnv: []string{"HTTPS_PROXY=http://engine.test", "TERM=xterm"}}
	e := fake.start(t)
	block := func(kind string) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: []byte(kind)}))
	}
	t.Setenv("SSL_CERT_FILE", write(t, t.TempDir()+"/ca.pem", "\ufeff"+strings.ReplaceAll(block("CERTIFICATE")+block("PRIVATE KEY"), "\n", "\r\n")))
	t.Setenv("http_proxy", "http://me:a$b@proxy.test:3128")
	if _, err := Ensure(t.Context(), e, Spec{}, nil); err != nil {
		t.Fatal(err)
	}
	if want := "export http_proxy='http://me:a$b@proxy.test:3128'\nexport HTTP_PROXY='http://me:a$b@proxy.test:3128'\n"; fake.files["environment"] != want {
		t.Errorf("the build's environment is %q", fake.files["environment"])
	}
	if trusted := fake.files["ca.pem"]; !strings.Contains(trusted, block("CERTIFICATE")) || strings.Contains(trusted, "PRIVATE") {
		t.Error("the build did not get the certificate without its key")
	}
	if kept := fmt.Sprint(*fake.created.Config, fake.changes); strings.Contains(kept, ".test") || !slices.Contains(fake.changes, "ENV HTTPS_PROXY=") {
		t.Errorf("the image keeps %s", kept)
	}
}

func TestAFailedBuildNamesItsSettingsButNoCredential(t *testing.T) {
	fake := fakeEngine{}
	e := fake.start(t)
	if _, err := Ensure(t.Context(), e, Spec{Name: DefaultController}, nil); err != nil {
		t.Fatal(err)
	}
	fake.buildOutput = "Retrying (Retry(total=0)) after CERTIFICATE_VERIFY_FAILED"
	t.Setenv("https_proxy", "me:secret@proxy.test:3128")
	t.Setenv("PIP_INDEX_URL", "https://secret@index.test/simple")
	t.Setenv("REQUESTS_CA_BUNDLE", "/missing.pem")
	_, err := Ensure(t.Context(), e, Spec{Name: DefaultController, Requirements: requirements(t, "a")}, nil)
	for _, want := range []string{
		"CERTIFICATE_VERIFY_FAILED", "proxy: http://proxy.test:3128, from the environment", "pip index: https://index.test/simple", "/missing.pem: no such file",
	} {
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want %q and no secret", err, want)
		}
	}
}

func TestTheHostsAptGetsDockersProxyOnlyIfTheShellHasNone(t *testing.T) {
	b := builder{new(fakeEngine).start(t), t.Output()}
	write(t, os.Getenv("DOCKER_CONFIG")+"/config.json", `{"proxies": {"default": {"httpProxy": "http://docker.test:1"}}}`)
	if got := b.hostProxies(); !slices.Equal(got, []string{"http_proxy=http://docker.test:1"}) {
		t.Errorf("got %v", got)
	}
	t.Setenv("HTTP_PROXY", "http://shell.test:1")
	if got := b.hostProxies(); !slices.Equal(got, []string{"http_proxy=http://shell.test:1"}) {
		t.Errorf("got %v", got)
	}
}
