package noproxy

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func spell(s string) string { return strings.Join(strings.Split(s, ""), ",") }

func printList(items []string) string { return "['" + strings.Join(items, "', '") + "']" }

var faultyValues = []struct {
	value           string
	cause           cause
	place, repaired string // an empty place is the whole value
}{
	{`['localhost', '10.0.0.0/8']`, pythonList, "", "localhost,10.0.0.0/8"},
	{`[u'a', u'[::1]']`, pythonList, "", "a,[::1]"},
	{`['a', 'b', 'c']`, pythonList, "", "a,b,c"},
	{`('one', 'two')`, pythonList, "", "one,two"},
	{`dict_keys(['one', 'two'])`, pythonList, "", "one,two"},
	{`"['one', ['two', 'three']]"`, pythonList, "", "one,two,three"},
	{`['one', 'two`, pythonList, "", "one,two"},
	{`localhost,['n1', 'n2'],.svc`, pythonList, `['n1', 'n2']`, "localhost,n1,n2,.svc"},
	{`["one","two"]`, jsonList, "", "one,two"},
	{`[\"one\", \"two\"]`, jsonList, "", "one,two"},
	{"[\n  \"one\",\n  \"::1\"\n]", jsonList, "", "one,::1"},
	{`[one, [::1], two]`, jsonList, "", "one,[::1],two"},
	{`[::1, ::2]`, jsonList, "", "::1,::2"},
	{`[]`, jsonList, "", ""},
	{printList(strings.Split("10.0.0.1,node1,,.svc", "")), characterList, "", "10.0.0.1,node1,.svc"},
	{printList(strings.Split("node", "")), characterList, "", "node"},
	{`['1', '0', '.', '0', '.', '0', '.', '1', 'node1']`, characterList, "", "10.0.0.1,node1"},
	{spell("10.0.0.1,localhost,10.233.0.0/18"), joinedLetters, "", "10.0.0.1,localhost,10.233.0.0/18"},
	{spell("localhost"), joinedLetters, "", "localhost"},
	{spell("host1"), joinedLetters, "", "host1"},
	{spell("node1"), joinedLetters, "", "node1"},
	{spell("[::1],a.b"), joinedLetters, "", "[::1],a.b"},
	{spell("*.cluster.local"), joinedLetters, "", ".cluster.local"},
	{"localhost," + spell("corp.test") + ",.svc", joinedLetters, spell("corp.test"), "localhost,corp.test,.svc"},
	{"one two", badSeparator, " ", "one,two"},
	{"one\ttwo", badSeparator, "\t", "one,two"},
	{"one\ntwo", badSeparator, "\n", "one,two"},
	{"one,\ntwo", badSeparator, "\n", "one,two"},
	{"one,two\r", badSeparator, "\r", "one,two"},
	{"one;two", badSeparator, ";", "one,two"},
	{"one|two", badSeparator, "|", "one,two"},
	{`"one,two"`, quoted, `"one`, "one,two"},
	{`'*'`, quoted, "", "*"},
	{`""`, quoted, "", ""},
	{"one,https://two.test:8443/v2/", hasScheme, "https://two.test:8443/v2/", "one,two.test:8443"},
	{"http://10.0.0.0/8", hasScheme, "", "10.0.0.0/8"},
	{"one.test/v2", hasPath, "", "one.test"},
	{"ci@one.test", hasCredentials, "", "one.test"},
	{"one,{{ hosts | join(',') }},two", unrendered, "{{ hosts | join(',') }}", "one,two"},
	{"one,{{ a }}.{{ b }}", unrendered, "{{ a }}.{{ b }}", "one"},
	{"one,{{ open", unrendered, "{{ open", "one"},
	{"${NO_PROXY:-a,b},one", unrendered, "${NO_PROXY:-a,b}", "one"},
	{"$no_proxy,one", unrendered, "$no_proxy", "one"},
	{"$(hostname -f),one", unrendered, "$(hostname -f)", "one"},
	{"<no value>,one", unrendered, "<no value>", "one"},
	{"__omit_place_holder__5f1c0a", unrendered, "", ""},
	{"10.0.0.1/33", badCIDR, "", "10.0.0.1"},
	{"10.0.0.0/", badCIDR, "", "10.0.0.0"},
	{"10.0.0.0/255.0.0.0", badCIDR, "", "10.0.0.0/8"},
	{"10.0.0/24", badCIDR, "", "10.0.0.0/24"},
	{"10.0.0.256/24", badCIDR, "", ""},
	{"[fd00::]/64", badCIDR, "", "fd00::/64"},
	{"fd00::1/129", badCIDR, "", "fd00::1"},
	{"node/24", badCIDR, "", "node"},
	{"10.0.0.256", badAddress, "", ""},
	{"fd00:::1", badAddress, "", ""},
	{"one:", badPort, "", "one"},
	{"one:65536", badPort, "", "one"},
	{"[::1]:http", badPort, "", "[::1]"},
	{"one.test:80:80", badPort, "", "one.test"},
	{"one,t!o", badCharacter, "t!o", "one"},
	{"one,two]", badCharacter, "two]", "one,two"},
	{"one,\u200btwo", badCharacter, "\u200btwo", "one,two"},
	{"NO_PROXY=one,two", badCharacter, "NO_PROXY=one", "one,two"},
	{"one..test", badName, "", "one.test"},
	{"one,/24", badCIDR, "/24", "one"},
	{"one,/v2", hasPath, "/v2", "one"},
	{"one,http://two", hasScheme, "http://two", "one,two"},
	{"10.0.0.0,10.0.0.0/33", badCIDR, "10.0.0.0/33", "10.0.0.0"},
	{"one;<local>", badSeparator, ";", "one"},
	{":8080", badName, "", ""},

	{"one,,two", emptyEntry, ",,", "one,two"},
	{"one,", emptyEntry, ",", "one"},
	{"a,b,,c", emptyEntry, ",,", "a,b,c"},
	{"one,two,ONE", repeatedEntry, "ONE", "one,two"},
	{"a,b,c,a,b", repeatedEntry, "a", "a,b,c"},
	{"one, two", spaced, " ", "one,two"},
	{" * ", spaced, " ", "*"},
	{"*.corp.test", wildcard, "", ".corp.test"},
	{"one,10.*", wildcard, "10.*", "one,10.0.0.0/8"},
	{"192.168.*.*", wildcard, "", "192.168.0.0/16"},
	{"one,*", wildcard, "*", "one"},
	{"one,node-*", wildcard, "node-*", "one"},
	{"10.1.", partialAddress, "", "10.1.0.0/16"},
	{"10.0.0.1-9", partialAddress, "", "10.0.0.1,10.0.0.2/31,10.0.0.4/30,10.0.0.8/31"},
	{"one,169.254/16", partialAddress, "169.254/16", "one,169.254.0.0/16"},
	{"172.16/12", partialAddress, "", "172.16.0.0/12"},
	{"one:*", wildcard, "", "one"},
	{"one,/var/run/docker.sock", ignoredEntry, "/var/run/docker.sock", "one"},
	{"unix:///run/crio/crio.sock,one", ignoredEntry, "unix:///run/crio/crio.sock", "one"},
	{"one,<local>", ignoredEntry, "<local>", "one"},
	{"http://one:8080/,one", ignoredEntry, "http://one:8080/", "one"},
	{"10.0.0.0/8,10.0.0.0/255.0.0.0", ignoredEntry, "10.0.0.0/255.0.0.0", "10.0.0.0/8"},
	{"bücher.test", unicodeName, "", "xn--bcher-kva.test"},
}

func TestLintNamesMarksAndRepairs(t *testing.T) {
	for _, tt := range faultyValues {
		got := Lint(tt.value)
		if len(got.Problems) == 0 {
			t.Errorf("Lint(%q) finds nothing, want %s", tt.value, tt.cause.name)
			continue
		}
		p := got.Problems[0]
		if tt.place == "" {
			tt.place = tt.value
		}
		if p.Cause != tt.cause.name || got.Malformed() != (tt.cause.level == malformed) || tt.value[p.Start:p.End] != tt.place || got.Repaired != tt.repaired {
			t.Errorf("Lint(%q) = %+v, repaired to %q; want %s at %q, repaired to %q", tt.value, got.Problems, got.Repaired, tt.cause.name, tt.place, tt.repaired)
		}
	}
}

func manyEntries(n int) []string {
	entries := make([]string, n)
	for i := range entries {
		entries[i] = fmt.Sprintf([]string{"node-%d-%d.corp.test", "10.%d.%d.1", "10.%d.%d.0/24", "[fd00::%d:%d]:80"}[i%4], i/256, i%256)
	}
	return entries
}

func TestLintPassesValidValues(t *testing.T) {
	for _, value := range []string{
		"", "*", "a", "a,b,c", "c,b,a", "a,b,c,d,e,f,g,h", "x,y,z,a,b", "1,2,3", "a,b,c,d,1,2", "db_1,_srv.test", "svc,.svc", "one.test.", "3com.test,10.0.0.1.nip.test",
		"localhost,127.0.0.1,10.233.0.0/18,.svc,cluster.local", "10.1.2.3/16,0.0.0.0/0,::/0", "one:1,10.0.0.1:65535,.corp.test:443",
		"::1,[::1],[::1]:6443,fd00::/8,::ffff:10.0.0.1,::", "[fd00::1],[fd00::2]", "fe80::1%eth0,[fe80::1%25eth0]:80,[fe80::1%eth0.5]",
		strings.Join(manyEntries(10_000), ","),
	} {
		if got := Lint(value); len(got.Problems) > 0 || got.Repaired != value {
			t.Errorf("Lint(%s) = %+v, repaired to %s", show(value), got.Problems, show(got.Repaired))
		}
	}
}

func TestLintNotes(t *testing.T) {
	for value, want := range map[string]string{
		"10.0.0.0/8,10.1.0.0/16": `the range "10.0.0.0/8" is ignored by wget, urllib, apt`,
		"fd00::/8":               "ignored by curl, wget, urllib, requests, apt, git, librepo",
		"one:80":                 "with a port",
		".corp.test":             "not that name itself",
		"m,a,s,t,e,r":            `"master"`,
		"*":                      "wget and apt",
	} {
		if notes := Lint(value).Notes; len(notes) != 1 || !strings.Contains(notes[0].Message, want) {
			t.Errorf("Lint(%q) notes %+v, want one with %q", value, notes, want)
		}
	}
}

func TestLintFoldsRepeats(t *testing.T) {
	if got := Lint(strings.Join(manyEntries(100), ", ")).Problems; len(got) != 1 || got[0].More != 98 {
		t.Errorf("99 spaces give %+v", got)
	}
	if got := Lint("a1:,a2:,a3:,a4:,a5:,a6:,a7:").Problems; len(got) != problemsPerCause || got[problemsPerCause-1].More != 2 {
		t.Errorf("7 bad ports give %+v", got)
	}
}

func TestLintUndoesManglings(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	pool := append(manyEntries(12), "localhost", ".svc", "::1", "db_1:5432")
	for range 200 {
		rng.Shuffle(len(pool), func(i, j int) { pool[i], pool[j] = pool[j], pool[i] })
		entries := pool[:2+rng.IntN(6)]
		want := strings.Join(entries, ",")
		for _, value := range []string{
			printList(entries), strings.ReplaceAll(printList(entries), "'", `"`), printList(strings.Split(want, "")), spell(want),
			strings.Join(entries, " "), strings.Join(entries, "\r\n"), strings.Join(entries, ";"), `"` + want + `"`,
			"http://" + strings.Join(entries, ",http://"), entries[0] + "," + printList(entries[1:]),
		} {
			if got := Lint(value); !got.Malformed() || got.Repaired != want {
				t.Fatalf("Lint(%q): malformed %t, repaired to %q; want %q", value, got.Malformed(), got.Repaired, want)
			}
		}
	}
}

// checkLint holds for any text at all.
func checkLint(t *testing.T, value string) {
	got := Lint(value)
	for _, p := range slices.Concat(got.Problems, got.Notes) {
		if p.Start < 0 || p.Start > p.End || p.End > len(value) || p.Message == "" {
			t.Fatalf("Lint(%q) has %+v", value, p)
		}
	}
	if again := Lint(got.Repaired); len(again.Problems) > 0 {
		t.Fatalf("Lint(%q) repairs to %q, which has %+v", value, got.Repaired, again.Problems)
	}
	if (len(got.Problems) == 0) != (got.Repaired == value) {
		t.Fatalf("Lint(%q) has %+v, and repairs to %q", value, got.Problems, got.Repaired)
	}
	if strings.ContainsFunc(got.Repaired, func(r rune) bool { return notInName(r) && !strings.ContainsRune(",:/[]%*", r) }) {
		t.Fatalf("Lint(%q) lets %q pass", value, got.Repaired)
	}
	if _, malformed := Describe("value", value); malformed != got.Malformed() {
		t.Fatalf("Describe(%q) says malformed is %t, unlike Lint", value, malformed)
	}
}

func TestRepairedValuesLintClean(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	pieces := strings.Split(`,~,~,~a~b~1~0~.~.~:~::~/~8~*~-~ ~;~[~]~(~'~"~\~{{~}}~$~@~%~http://~10.1~node~ü~u`+"~\n~\xff", "~")
	for range 20_000 {
		var value strings.Builder
		for range rng.IntN(12) {
			value.WriteString(pieces[rng.IntN(len(pieces))])
		}
		checkLint(t, value.String())
	}
}

func FuzzLint(f *testing.F) {
	for _, tt := range faultyValues {
		f.Add(tt.value)
	}
	f.Fuzz(checkLint)
}

func TestLintShowsNoPassword(t *testing.T) {
	for _, password := range []string{"QQ", "QQ@QQ", "QQ,QQ", "QQ/QQ#QQ", "QQ:QQ", "QQ QQ", "QQ'QQ", "{{QQ", "QQ@QQ,QQ"} {
		url := "http://ci:" + password + "@proxy.test:3128"
		for _, value := range []string{url, "one:80," + url + "," + url, "ci:" + password + "@proxy.test", printList([]string{url}), spell(url)} {
			text, _ := Describe("value", value)
			if text += fmt.Sprint(Lint(value)); strings.Contains(text, "Q") {
				t.Errorf("%q gives\n%s", value, text)
			}
		}
	}
}

// BenchmarkLint shows that the time per byte does not grow with the value.
func BenchmarkLint(b *testing.B) {
	for _, n := range []int{1000, 10_000, 100_000} {
		valid := strings.Join(manyEntries(n), ",")
		for name, value := range map[string]string{
			"valid": valid, "list": printList(manyEntries(n)), "letters": spell(valid),
			"brackets": strings.Repeat("[a]", n), "templates": strings.Repeat("<$a,", n), "at": strings.Repeat("://a@", n),
		} {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				b.SetBytes(int64(len(value)))
				for b.Loop() {
					Lint(value)
				}
			})
		}
	}
}
