package image

import (
	"io"
	"os"
	"strings"
	"testing"
)

func TestPackagesAreFetchedInAContainerOnceAndNoImageIsMade(t *testing.T) {
	fake := fakeEngine{images: []string{"node"}, leaves: map[string]string{
		"fetched/jq.list": "jq.deb\nlibjq.deb\n", "fetched/jq.deb": "jq", "fetched/libjq.deb": "libjq", "fetched/curl.list": "", "fetched/jqq.unknown": "",
	}}
	e := fake.start(t)
	fetch := func() map[string][]string {
		found, err := FetchPackages(t.Context(), e, Image{Ref: "node", ID: "node"}, []string{"jq", "curl", "jqq", "--purge"}, io.Discard)
		if _, installed := found["curl"]; err != nil || len(found) != 2 || len(found["jq"]) != 2 || !installed {
			t.Fatalf("got %q, %v", found, err)
		}
		return found
	}
	library := fetch()["jq"][1]
	if text, _ := os.ReadFile(library); string(text) != "libjq" {
		t.Errorf("%s holds %q", library, text)
	}
	if got := strings.Join(fake.created.Cmd[2:], " "); got != "jq curl jqq" || len(fake.images) != 1 || fake.files["install.sh"] != string(embedded("fetch-apt.sh")) {
		t.Errorf("the container was asked for %q, and the images are %q", got, fake.images)
	}
	fetch()
	fake.wantCalls(t, "build")

	if err := os.Remove(library); err != nil {
		t.Fatal(err)
	}
	fetch()
	fake.wantCalls(t, "build", "build")
}
