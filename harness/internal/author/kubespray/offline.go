package kubespray

import (
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"

	"github.com/proxygate/proxygate/harness/scenario"
)

// extractedNames finds the variables that collect the API server's alternative names from the hosts' facts.
var extractedNames = regexp.MustCompile(`(?m)^ +(sans_\w+): .*map\('extract'`)

// offline serves stand-ins for all that the checkout fetches.
func (g *gate) offline() error {
	if runtime := g.variables().text("container_manager"); runtimeRoles[runtime] == nil {
		return fmt.Errorf("there is no stand-in for container_manager %q: choose from %s", runtime, list(slices.Sorted(maps.Keys(runtimeRoles))))
	}
	// From core 2.19 these are undefined if one host lacks the fact. Nothing at this depth checks those names.
	if fittingRelease(g.tree.minimum).core >= newTemplating {
		tasks, _ := fs.ReadFile(g.tree.files, "roles/kubernetes/control-plane/tasks/kubeadm-setup.yml")
		for _, match := range extractedNames.FindAllSubmatch(tasks, -1) {
			g.vars[string(match[1])] = []any{}
		}
	}
	mirror, host, err := g.aptRepository()
	if err != nil {
		return err
	}
	g.own["gate_apt_mirror"] = mirror
	for i, step := range g.preparation {
		if step.Run != "" {
			g.preparation[i].Run = fmt.Sprintf("gate_apt_mirror='%s' gate_apt_host='%s'\n%s", mirror, host, step.Run)
		}
	}
	if err := g.serveDownloads(); err != nil {
		return err
	}
	if err := g.serveFetches(); err != nil {
		return err
	}
	g.serveCharts()
	g.sc.Internet.Files = firstOfEach(g.sc.Internet.Files, func(f scenario.File) string { return f.URL })
	g.sc.Internet.Images = firstOfEach(g.sc.Internet.Images, func(image scenario.Image) string { return image.Name })
	return nil
}
