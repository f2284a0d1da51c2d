package scenarios_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/proxygate/proxygate/harness/scenario"
)

var _ = Describe("The corpus's table", Label("corpus"), func() {
	It("has every file of the folder, as a red and a green twin", func() {
		var files []string
		for _, fault := range corpusFaults {
			files = append(files, fault.file("red"), fault.file("green"))
		}
		Expect(filepath.Glob("corpus/*")).To(ConsistOf(files))
	})

	It("has twins that differ only in the fault's switch", func() {
		for _, fault := range corpusFaults {
			switchedOn := regexp.MustCompile(`(?m)^.*(fault: |FAULT=)` + fault.name + `}?\n`)
			red := fault.body("red")
			Expect(red).To(MatchRegexp(switchedOn.String()))
			Expect(fault.body("green")).To(Equal(switchedOn.ReplaceAllString(red, "")), fault.name)
		}
	})

	It("covers every kind of fault and every rule", func() {
		var schema struct {
			Properties struct {
				Rules struct{ Properties map[string]json.RawMessage }
			}
		}
		Expect(json.Unmarshal(scenario.Schema(), &schema)).To(Succeed())
		// site-unreached needs a git history, so its red and green twins are in change_test.go.
		kinds, rules := map[string]bool{}, map[string]bool{"site-unreached": true}
		for _, fault := range corpusFaults {
			Expect(fault.want).NotTo(BeEmpty(), fault.name)
			kinds[fault.kind] = true
			for _, rule := range fault.rules() {
				rules[rule] = true
			}
		}
		Expect(slices.Collect(maps.Keys(kinds))).To(ConsistOf("A", "B", "C", "D", "E", "F", "G"))
		Expect(slices.Collect(maps.Keys(rules))).To(ConsistOf(slices.Collect(maps.Keys(schema.Properties.Rules.Properties))))
	})

	It("is the one in the manual", func() {
		var rows []string
		for _, fault := range corpusFaults {
			rows = append(rows, fmt.Sprintf("| %s | `%s` | `%s` |", fault.kind, fault.name, strings.Join(fault.rules(), "`, `")))
		}
		row := regexp.MustCompile("(?m)^\\| [A-G] \\| `[a-z0-9-]+` \\|[^|]*\\|")
		manual, err := os.ReadFile("../docs/corpus.md")
		Expect(err).NotTo(HaveOccurred())
		Expect(row.FindAllString(string(manual), -1)).To(ConsistOf(rows))
	})
})
