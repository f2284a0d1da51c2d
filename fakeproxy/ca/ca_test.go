package ca

import (
	"crypto/tls"
	"crypto/x509"
	"strings"
	"testing"
)

func mustNew(t *testing.T) *Authority {
	t.Helper()
	authority, err := New("test CA")
	if err != nil {
		t.Fatal(err)
	}
	return authority
}

func TestLeafIsTrustedOnlyForItsHostAndAuthority(t *testing.T) {
	authority, stranger := mustNew(t), mustNew(t)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority.PEM())
	for _, host := range []string{"dl.example.test", "DL.Example.Test.", "10.0.0.1", "[fd77::2]", strings.Repeat("long.", 20) + "test"} {
		leaf, err := authority.Leaf(host)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := leaf.Leaf.Verify(x509.VerifyOptions{DNSName: host, Roots: roots}); err != nil {
			t.Errorf("%s: %v", host, err)
		}
		if _, err := leaf.Leaf.Verify(x509.VerifyOptions{DNSName: host, Roots: stranger.Pool()}); err == nil {
			t.Errorf("%s: trusted under another CA", host)
		}
		if leaf.Leaf.VerifyHostname("other.test") == nil {
			t.Errorf("%s: valid for another host", host)
		}
		if again, _ := authority.Leaf(host); again != leaf {
			t.Errorf("%s: not cached", host)
		}
	}
}

func TestFrom(t *testing.T) {
	authority := mustNew(t)
	if _, err := From(authority.Certificate()); err != nil {
		t.Fatal(err)
	}
	leaf, _ := authority.Leaf("a.test")
	chain := authority.Certificate().Certificate
	for want, certificate := range map[string]tls.Certificate{
		"no certificate":  {},
		"not a CA's":      *leaf,
		"no private key":  {Certificate: chain},
		"does not belong": {Certificate: chain, PrivateKey: leaf.PrivateKey},
	} {
		if _, err := From(certificate); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
