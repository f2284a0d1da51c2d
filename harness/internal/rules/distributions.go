package rules

import (
	"fmt"

	"github.com/proxygate/proxygate/harness/internal/text/phrase"
)

// noteDistributions says for each node outside Debian's family whether it was the real image or an imitation.
func (j *judge) noteDistributions() {
	type image struct{ distribution, imitatedBy string }
	nodes := map[image][]string{}
	for _, node := range j.Run.Nodes {
		if node.Distribution != "" {
			key := image{node.Distribution, node.ImitatedBy}
			nodes[key] = append(nodes[key], node.Name)
		}
	}
	for key, names := range nodes {
		note := fmt.Sprintf("%s ran the real image of %s", phrase.List(names), key.distribution)
		if key.imitatedBy != "" {
			note = fmt.Sprintf("%s did not run the real %s, but %s presenting itself as that: the programs were Debian's", phrase.List(names), key.distribution, key.imitatedBy)
		}
		j.notes = append(j.notes, note)
	}
}
