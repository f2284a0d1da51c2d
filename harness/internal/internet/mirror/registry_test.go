//go:build registry

package mirror

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/google/go-containerregistry/pkg/v1/validate"

	"github.com/proxygate/proxygate/fakeproxy/ca"
)

const registryPassword = "s3cret-for-the-registry"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// tokenService lets anyone pull "public", and whoever has the password do anything.
func tokenService(authority *ca.Authority) http.HandlerFunc {
	type access struct {
		Type    string   `json:"type"`
		Name    string   `json:"name"`
		Actions []string `json:"actions"`
	}
	signer := authority.Certificate()
	encode := base64.RawURLEncoding.EncodeToString
	return func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		granted := []access{}
		for _, scope := range r.URL.Query()["scope"] {
			if parts := strings.Split(scope, ":"); password == registryPassword || scope == "repository:public:pull" {
				granted = append(granted, access{parts[0], parts[1], strings.Split(parts[2], ",")})
			}
		}
		now := time.Now().Unix()
		signed := encode(fmt.Appendf(nil, `{"typ":"JWT","alg":"ES256","x5c":[%q]}`, base64.StdEncoding.EncodeToString(signer.Certificate[0]))) + "." +
			encode(fmt.Appendf(nil, `{"iss":"test","aud":"test","nbf":%d,"exp":%d,"access":%s}`, now-60, now+600, must(json.Marshal(granted))))
		sum := sha256.Sum256([]byte(signed))
		a, b, err := ecdsa.Sign(rand.Reader, signer.PrivateKey.(*ecdsa.PrivateKey), sum[:])
		if err != nil {
			panic(err)
		}
		fmt.Fprintf(w, `{"token": "%s.%s"}`, signed, encode(append(a.FillBytes(make([]byte, 32)), b.FillBytes(make([]byte, 32))...)))
	}
}

// startRegistry runs the distribution project's server with token authentication. It redirects blob requests to a storage server.
func startRegistry(t *testing.T) (host string, stop func()) {
	dir := t.TempDir()
	authority := must(ca.New("tokens"))
	storage := origin(t, http.FileServer(http.Dir(filepath.Join(dir, "data"))).ServeHTTP)
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	backend := listener.Addr().String()
	listener.Close()
	// One front for both, as at ghcr.io: the client accepts a token service on loopback only at its registry's own address.
	routes := http.NewServeMux()
	routes.Handle("/token", tokenService(authority))
	routes.Handle("/v2/", httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: backend}))
	front := origin(t, routes.ServeHTTP)
	write(t, filepath.Join(dir, "ca.pem"), string(authority.PEM()))
	write(t, filepath.Join(dir, "config.yml"), fmt.Sprintf(`version: 0.1
log: {level: error, accesslog: {disabled: true}}
http: {addr: %q}
storage: {filesystem: {rootdirectory: "%s/data"}}
auth: {token: {realm: "%s/token", service: test, issuer: test, rootcertbundle: "%[2]s/ca.pem"}}
middleware: {storage: [{name: redirect, options: {baseurl: %[4]q}}]}
`, backend, dir, front.URL, storage.URL))

	var log bytes.Buffer
	server := exec.Command("docker-registry", "serve", filepath.Join(dir, "config.yml"))
	server.Stdout, server.Stderr = &log, &log
	if err := server.Start(); err != nil {
		t.Fatalf("this test needs Debian's package docker-registry: %v", err)
	}
	stop = func() {
		_ = server.Process.Kill()
		_ = server.Wait()
		front.Close()
		storage.Close()
	}
	t.Cleanup(stop)
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if conn, err := net.Dial("tcp", backend); err == nil {
			conn.Close()
			return front.Listener.Addr().String(), stop
		}
	}
	stop()
	t.Fatalf("the registry did not start:\n%s", &log)
	return "", nil
}

func TestRealRegistry(t *testing.T) {
	host, stop := startRegistry(t)
	image := must(random.Image(1<<20, 3))
	config := must(image.ConfigFile())
	config.OS, config.Architecture = "linux", "amd64"
	index := mutate.AppendManifests(mutate.IndexMediaType(empty.Index, types.DockerManifestList), mutate.IndexAddendum{
		Add: must(mutate.ConfigFile(image, config)), Descriptor: v1.Descriptor{Platform: config.Platform()},
	})
	member := remote.WithAuth(&authn.Basic{Username: "ci", Password: registryPassword})
	anonymous := remote.WithAuth(authn.Anonymous)
	public, private := must(name.ParseReference(host+"/public:1")), must(name.ParseReference(host+"/private:1"))
	for _, ref := range []name.Reference{public, private} {
		if err := remote.WriteIndex(ref, index, member); err != nil {
			t.Fatal(err)
		}
	}
	pull := func(m *Mirror, ref name.Reference, auth remote.Option) {
		t.Helper()
		got, err := remote.Index(ref, remote.WithTransport(m), auth)
		if err != nil {
			t.Fatal(err)
		}
		if err := validate.Index(got); err != nil || must(got.Digest()) != must(index.Digest()) {
			t.Errorf("%s is not what was pushed: %v", ref, err)
		}
	}
	// This server answers a client that takes no list with the list's amd64 image.
	variants := func(m *Mirror) {
		t.Helper()
		for _, media := range []types.MediaType{types.DockerManifestSchema2, types.DockerManifestList} {
			got := ask(m, "GET", "http://"+host+"/v2/public/manifests/1", "Accept", string(media))
			if got.header.Get("Content-Type") != string(media) || got.header.Get("Docker-Content-Digest") != fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(got.body))) {
				t.Errorf("for %s: %v %v", media, got, got.header)
			}
		}
	}

	dir := t.TempDir()
	m := open(t, dir, true)
	variants(m)
	pull(m, public, anonymous)
	_, err := remote.Index(private, remote.WithTransport(m), anonymous)
	expectError(t, err, "UNAUTHORIZED")
	pull(m, private, member)
	stop()

	m = open(t, dir, false)
	variants(m)
	pull(m, public, anonymous)
	pull(m, private, anonymous)
	tokenStart := base64.RawURLEncoding.EncodeToString([]byte(`{"typ":"JWT"`))
	expectAbsent(t, dir, registryPassword, tokenStart)
	if hosts := m.Hosts(); len(hosts) != 2 {
		t.Errorf("the mirror knows %q, want the registry and its storage server", hosts)
	}
}
