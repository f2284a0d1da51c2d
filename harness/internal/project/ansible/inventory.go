package ansible

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"github.com/proxygate/proxygate/harness/scenario"
)

type group struct {
	Hosts    hostList          `json:"hosts"`
	Vars     scenario.Vars     `json:"vars,omitempty"`
	Children map[string]*group `json:"children,omitempty"`
}

// hostList is written as a JSON object that keeps the scenario's order, since installers treat a group's first host specially.
type hostList []hostEntry

type hostEntry struct {
	name string
	vars scenario.Vars
}

func (hosts hostList) MarshalJSON() ([]byte, error) {
	entries := make([]string, len(hosts))
	for i, host := range hosts {
		vars, err := json.Marshal(host.vars)
		if err != nil {
			return nil, fmt.Errorf("the vars of node %s: %w", host.name, err)
		}
		entries[i] = fmt.Sprintf("%q:%s", host.name, vars)
	}
	return []byte("{" + strings.Join(entries, ",") + "}"), nil
}

// inventoryOf writes JSON, which Ansible reads as YAML without guessing the type of any value.
func inventoryOf(sc *scenario.Scenario, hosts []Host, lab map[string]string) ([]byte, error) {
	all := &group{Vars: varsOf(lab, sc.Ansible.Vars), Children: map[string]*group{}}
	for _, name := range sc.Ansible.Groups {
		all.Children[name] = &group{}
	}
	for _, node := range sc.Nodes {
		for _, name := range node.Groups {
			all.Children[name] = &group{}
		}
	}
	for _, host := range hosts {
		login := scenario.Vars{"ansible_host": host.Address}
		// As a host variable, this would outrank the scenario's own for the group all.
		if _, named := sc.Ansible.Vars["ansible_user"]; host.User != "" && !named {
			login["ansible_user"] = host.User
		}
		all.Hosts = append(all.Hosts, hostEntry{host.Name, varsOf(host.Lab, login, host.Vars)})
		for _, name := range host.Groups {
			all.Children[name].Hosts = append(all.Children[name].Hosts, hostEntry{name: host.Name})
		}
	}
	delete(all.Children, "all")
	return json.MarshalIndent(map[string]*group{"all": all}, "", "  ")
}

// varsOf gives the lab's variables their Ansible names, and adds the scenario's own, which win.
func varsOf(lab map[string]string, layers ...scenario.Vars) scenario.Vars {
	vars := scenario.Vars{}
	for name, value := range lab {
		vars[strings.ToLower(name)] = value
	}
	for _, layer := range layers {
		maps.Copy(vars, layer)
	}
	return vars
}
