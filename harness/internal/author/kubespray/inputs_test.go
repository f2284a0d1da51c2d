package kubespray

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const encrypted = "$ANSIBLE_VAULT;1.1;AES256\r\n6231336539666234306139346433616338376437376461363365363430623138\r\n3835\r\n"

func writeFiles(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if target, isLink := strings.CutPrefix(text, "-> "); err == nil && isLink {
			err = os.Symlink(strings.Replace(target, "TOP", dir, 1), path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(text), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestVaultIsRefusedByName(t *testing.T) {
	dir := writeFiles(t, map[string]string{
		"whole.yml": encrypted, "bom.yml": "\ufeff" + encrypted, "groups/all.yml": encrypted,
		"inline.yml": "registries:\n  - login: !vault |\n      $ANSIBLE_VAULT;1.1;AES256\n      3835\n",
	})
	for arg, names := range map[string]string{
		"@" + dir + "/whole.yml": "whole.yml", "@" + dir + "/bom.yml": "bom.yml", "@" + dir + "/inline.yml": "registries", "{key: !vault x}": "key",
	} {
		if _, err := ParseVars([]string{arg}); err == nil || !strings.Contains(err.Error(), "ansible-vault") || !strings.Contains(err.Error(), names) {
			t.Errorf("-e %s gives %v", arg, err)
		}
	}
	if _, err := readGroupVars(dir + "/groups"); err == nil || !strings.Contains(err.Error(), "all.yml is encrypted with ansible-vault") {
		t.Errorf("encrypted group_vars give %v", err)
	}
	if _, err := ParseVars([]string{"{vault_address: !unsafe x}"}); err != nil {
		t.Errorf("a variable that is only named after a vault gives %v", err)
	}
}

func TestGroupVarsFollowLinks(t *testing.T) {
	dir := writeFiles(t, map[string]string{
		"common/all/proxy.yml": "no_proxy: a", "common/all/again": "-> ..", "common/etcd.yml": "port: 1",
		"groups/all": "-> TOP/common/all", "groups/etcd.yml": "-> ../common/etcd.yml", "groups/gone.yml": "-> nowhere",
	})
	groups, err := readGroupVars(dir + "/groups")
	if err != nil || groups["all"].text("no_proxy") != "a" || groups["etcd"].text("port") != "1" {
		t.Errorf("got %v, %v", groups, err)
	}
}
