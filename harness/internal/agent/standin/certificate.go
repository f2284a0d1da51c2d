package standin

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"reflect"
	"time"
)

// authority is the path of the one key that all of a lab's stand-ins share. It is the key of their CA and of
// every certificate, so any certificate goes with any key file, on any node.
type authority string

// create keeps a key that exists, since the nodes may hold certificates for it.
func (a authority) create() error {
	if _, err := os.Stat(string(a)); err == nil {
		return nil
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	der, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return err
	}
	return writeFile(string(a), der, 0o644)
}

func (a authority) key() (*ecdsa.PrivateKey, error) {
	der, err := os.ReadFile(string(a))
	if err != nil {
		return nil, err
	}
	return x509.ParseECPrivateKey(der)
}

func encodePEM(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func (a authority) privateKey() (string, error) {
	der, err := os.ReadFile(string(a))
	return encodePEM("EC PRIVATE KEY", der), err
}

func (a authority) publicKey() (string, error) {
	key, err := a.key()
	if err != nil {
		return "", err
	}
	der, err := x509.MarshalPKIXPublicKey(key.Public())
	return encodePEM("PUBLIC KEY", der), err
}

// certificate takes names and addresses, each alone or in a list. With none it gives the CA's own certificate.
func (a authority) certificate(values ...reflect.Value) (string, error) {
	var names list
	for _, value := range values {
		names = append(names, split(separator, fmt.Sprint(value))...)
	}
	key, err := a.key()
	if err != nil {
		return "", err
	}
	from, until := time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0)
	ca := &x509.Certificate{
		Subject: pkix.Name{CommonName: "proxygate stand-in CA"}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	issued := ca
	if len(names) > 0 {
		issued = &x509.Certificate{
			Subject: pkix.Name{CommonName: "proxygate stand-in"}, NotBefore: from, NotAfter: until, KeyUsage: x509.KeyUsageDigitalSignature,
			ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		}
	}
	for _, name := range names {
		if ip := net.ParseIP(name); ip != nil {
			issued.IPAddresses = append(issued.IPAddresses, ip)
		} else {
			issued.DNSNames = append(issued.DNSNames, name)
		}
	}
	der, err := x509.CreateCertificate(rand.Reader, issued, ca, key.Public(), key)
	return encodePEM("CERTIFICATE", der), err
}

// serverTLS presents a certificate for whichever name or address the client has used.
func (a authority) serverTLS() *tls.Config {
	return &tls.Config{GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		address, _, _ := net.SplitHostPort(hello.Conn.LocalAddr().String())
		certificate, certificateErr := a.certificate(reflect.ValueOf(list{hello.ServerName, address}))
		key, keyErr := a.privateKey()
		pair, err := tls.X509KeyPair([]byte(certificate), []byte(key))
		return &pair, errors.Join(certificateErr, keyErr, err)
	}}
}
