package internet

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/proxygate/proxygate/harness/scenario"
)

// variables computes what an installer may pin of the content, under the names of the Ansible variables that hand it over.
func (in *Internet) variables(served files) (scenario.Vars, error) {
	sums := map[string]string{}
	for _, f := range served {
		if f.isFolder || f.Redirect != "" || f.KeyOf != "" || f.ChecksumOf != "" {
			continue
		}
		sum := sha256.New()
		if err := f.writeTo(sum); err != nil {
			return nil, err
		}
		sums[f.URL] = fmt.Sprintf("%x", sum.Sum(nil))
	}
	for _, s := range in.config.Internet.StandIns {
		if len(s.URL) > 0 {
			sums[s.Name] = sums[s.URL[0]]
		}
	}
	vars := scenario.Vars{"lab_sha256": sums, "lab_apt_key_fingerprint": in.aptKey.fingerprint()}
	// The RPM key is slow to make, so only a scenario that lists such a repository pays for it.
	if slices.ContainsFunc(in.config.Internet.Packages, func(p scenario.Package) bool { return p.Format == "rpm" }) {
		key, err := in.rpmKey()
		if err != nil {
			return nil, err
		}
		vars["lab_rpm_key_fingerprint"] = key.fingerprint()
	}
	return vars, nil
}

func (k *signingKey) fingerprint() string { return fmt.Sprintf("%X", k.entity.PrimaryKey.Fingerprint) }
