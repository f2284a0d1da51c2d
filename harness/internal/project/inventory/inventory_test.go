package inventory

import (
	"fmt"
	"testing"
)

func TestBothFormatsGiveTheSameInventory(t *testing.T) {
	const want = "web01 [web] map[] | 10.0.0.5 [db backup] map[role:main one] | [site web db backup] map[ansible_user:ops]"
	for format, text := range map[string]string{
		"YAML": "site:\n  children:\n    web: {hosts: {'web[01:09]': }}\n    db: {hosts: {10.0.0.5: {role: main one}}}\n" +
			"    backup: {hosts: {10.0.0.5: }}\n  vars: {ansible_user: ops, list: [a]}\n",
		"INI": "# comment\n[site:children]\nweb\ndb\n[web]\nweb[01:09]\n[db]\n10.0.0.5 role='main one' # why\n[backup]\n10.0.0.5\n[site:vars]\nansible_user = ops\n",
	} {
		in, err := Parse(text)
		if err != nil {
			t.Fatal(format, err)
		}
		got := ""
		for _, host := range in.Hosts {
			got += fmt.Sprintln(host.Name, host.Groups, host.Vars, "|")
			got = got[:len(got)-1] + " "
		}
		if got += fmt.Sprint(in.Groups, in.Vars); got != want {
			t.Errorf("%s:\n got %s\nwant %s", format, got, want)
		}
	}
}

func TestProseIsNoInventory(t *testing.T) {
	if _, err := Parse("List your hosts here\n"); err == nil {
		t.Error("it was accepted")
	}
}
