package kubespray

import (
	"io/fs"
	"maps"
	"net/netip"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/scenario"
)

var (
	mayFetch = regexp.MustCompile(`get_url|(apt|rpm|pkg)_key|uri:|unarchive:|curl|wget`)
	// fetchModule matches a module that does nothing but fetch, with its argument.
	fetchModule = regexp.MustCompile(`^(ansible\.builtin\.)?(get_url|apt_key|rpm_key):|^action: .*pkg_key`)
	fetchTool   = regexp.MustCompile(`\b(curl|wget)\b`)
	urlInText   = regexp.MustCompile(`https?://[^\s"'|;<>)]+`)
)

// fetch is a task that fetches a file or a key.
type fetch struct {
	// name is a glob for the task's name, or empty if it has none.
	name string
	// urls are globs for the outside URLs that it names.
	urls []string
}

// fetches lists the checkout's tasks and handlers that fetch. What environment a task is given plays no part: that is what the gate judges.
func (g *gate) fetches() ([]fetch, error) {
	tasks, err := g.tree.roleFiles("tasks")
	if err != nil {
		return nil, err
	}
	handlers, err := g.tree.roleFiles("handlers")
	if err != nil {
		return nil, err
	}
	// These patterns are well formed.
	top, _ := fs.Glob(g.tree.files, "*.yml")
	playbooks, _ := fs.Glob(g.tree.files, "*playbooks/*.yml")
	vars := g.variables()
	var all []fetch
	for _, name := range slices.Concat(tasks, handlers, top, playbooks) {
		if data, err := fs.ReadFile(g.tree.files, name); err != nil || !mayFetch.Match(data) {
			continue
		}
		// A file that is no valid YAML may be no playbook at all. If it is run, Ansible says what is wrong with it.
		var list any
		if g.tree.decode(name, &list) == nil {
			all = append(all, fetchesIn(list, vars, strings.HasPrefix(name, "roles/download/"))...)
		}
	}
	return all, nil
}

// fetchesIn searches a list of plays or tasks. A request or a command counts only if it names an outside URL, since most are health checks.
// In the download role every request counts: it tries the mirrors, and runs under the name of any role that includes it.
func fetchesIn(list any, outer variables, inDownloadRole bool) (all []fetch) {
	entries, _ := list.([]any)
	for _, entry := range entries {
		task, _ := entry.(map[string]any)
		name, _ := task["name"].(string)
		vars := outer
		if own, ok := task["vars"].(map[string]any); ok {
			vars = outer.overriddenBy(own)
		}
		for _, key := range slices.Sorted(maps.Keys(task)) {
			text, _ := task[key].(string)
			arguments, _ := task[key].(map[string]any)
			module := strings.TrimPrefix(key, "ansible.builtin.")
			always := fetchModule.MatchString(key+": "+text) || inDownloadRole && module == "uri"
			var urls []string
			switch {
			case slices.Contains([]string{"block", "rescue", "always", "pre_tasks", "tasks", "post_tasks", "handlers"}, key):
				all = append(all, fetchesIn(task[key], vars, inDownloadRole)...)
			case always || module == "uri" || module == "unarchive":
				urls = vars.outsideURLs(texts([]any{text, arguments["url"], arguments["src"]}))
			case module == "command" || module == "shell" || module == "raw":
				if command := texts([]any{text, arguments["cmd"], arguments["argv"]}); slices.ContainsFunc(command, fetchTool.MatchString) {
					urls = vars.outsideURLs(command)
				}
			}
			if always || len(urls) > 0 {
				all = append(all, fetch{expression.ReplaceAllString(name, "*"), urls})
			}
		}
	}
	return all
}

// outsideURLs finds the URLs in some templates whose hosts are not the cluster's.
func (v variables) outsideURLs(templates []string) (urls []string) {
	for _, template := range templates {
		for _, address := range urlInText.FindAllString(v.expand(template), -1) {
			if !namesItsHost(address) {
				continue
			}
			u, _ := url.Parse(address)
			host := u.Hostname()
			_, notAddress := netip.ParseAddr(host)
			ofCluster := slices.ContainsFunc([]string{"svc", "local", v.text("dns_domain"), v.text("apiserver_loadbalancer_domain_name")}, func(domain string) bool {
				return strings.HasSuffix("."+host, "."+domain)
			})
			if notAddress != nil && strings.Contains(host, ".") && !ofCluster {
				urls = append(urls, address)
			}
		}
	}
	return urls
}

// serveFetches serves what a task fetches by itself, so that a new one fails only if it takes the wrong route.
func (g *gate) serveFetches() error {
	fetches, err := g.fetches()
	for _, task := range fetches {
		for _, address := range task.urls {
			name := packed.ReplaceAllString(path.Base(address), "")
			switch {
			case g.serves(address):
			case generated.MatchString(address):
				g.serveGeneric(strings.Trim(strings.Split(name, "*")[0], "-_."), address)
			default:
				g.sc.Internet.Files = append(g.sc.Internet.Files, scenario.File{URL: address, Text: "#!/bin/sh\n"})
			}
		}
	}
	return err
}
