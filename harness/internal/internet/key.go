package internet

import (
	"bytes"
	"crypto"
	"errors"
	"fmt"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

// signingKey is a per-run OpenPGP key.
type signingKey struct {
	entity   *openpgp.Entity
	config   *packet.Config
	binary   []byte
	armoured []byte
}

// newAptKey is Ed25519, which takes no time to generate, in the version 4 form that gpgv and sqv both read.
func newAptKey() (*signingKey, error) {
	return newSigningKey("apt", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA, Curve: packet.Curve25519})
}

// newRPMKey is RSA, because enterprise distributions' rpm reads nothing newer. Generating it is slow, so that is done only on demand.
func newRPMKey() (*signingKey, error) {
	return newSigningKey("RPM", &packet.Config{Algorithm: packet.PubKeyAlgoRSA, RSABits: 2048})
}

func newSigningKey(purpose string, config *packet.Config) (*signingKey, error) {
	// Verifiers refuse what seems to come from the future, so leave room for a slow clock.
	created := time.Now().Add(-time.Hour)
	config.Time = func() time.Time { return created }
	config.DefaultHash = crypto.SHA256
	config.NonDeterministicSignaturesViaNotation = new(false) // Old parsers stumble over notations.
	entity, err := openpgp.NewEntity("proxygate lab", purpose, "repository@lab.test", config)
	if err != nil {
		return nil, fmt.Errorf("generating the %s signing key: %w", purpose, err)
	}
	entity.Subkeys = nil // Nothing is ever encrypted to it.
	var binary bytes.Buffer
	if err := entity.Serialize(&binary); err != nil {
		return nil, err
	}
	armoured, err := armour(openpgp.PublicKeyType, binary.Bytes())
	return &signingKey{entity: entity, config: config, binary: binary.Bytes(), armoured: armoured}, err
}

// armour includes the checksum line, without which GnuPG 2.2 can misread the block's end.
func armour(kind string, data []byte) ([]byte, error) {
	var out bytes.Buffer
	w, err := armor.EncodeWithChecksumOption(&out, kind, nil, true)
	if err != nil {
		return nil, err
	}
	_, err = w.Write(data)
	err = errors.Join(err, w.Close(), out.WriteByte('\n'))
	return out.Bytes(), err
}

func (k *signingKey) sign(data []byte) ([]byte, error) {
	var out bytes.Buffer
	err := openpgp.DetachSign(&out, k.entity, bytes.NewReader(data), k.config)
	return out.Bytes(), err
}

func (k *signingKey) signArmoured(data []byte) ([]byte, error) {
	signature, err := k.sign(data)
	if err != nil {
		return nil, err
	}
	return armour(openpgp.SignatureType, signature)
}

// clearSign frames text as RFC 9580, section 7, says; the library's own framing has no checksum line.
// No line of text may start with a dash or end in a space.
func (k *signingKey) clearSign(text []byte) ([]byte, error) {
	text = bytes.TrimSuffix(text, []byte("\n"))
	var signature bytes.Buffer
	if err := openpgp.DetachSignText(&signature, k.entity, bytes.NewReader(text), k.config); err != nil {
		return nil, err
	}
	block, err := armour(openpgp.SignatureType, signature.Bytes())
	return fmt.Appendf(nil, "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n%s\n%s", text, block), err
}
