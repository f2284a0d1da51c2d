package settings

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestWhatIsKeptOfALine(t *testing.T) {
	for line, want := range map[string]string{
		`export http_proxy="http://u:pw@gw:3128"`:      `export http_proxy="http://u:REDACTED@gw:3128"`,
		`http_proxy=http://gw:3128 # ask a@b`:          `http_proxy=http://gw:3128 `,
		`http_proxy=http://gw:3128 MAIL=a@b`:           `http_proxy=http://gw:3128 ...`,
		`http_proxy=http://u:p/w w@gw:3128`:            `http_proxy=http://u:REDACTED@gw:3128`,
		`http_proxy=http://u:1234#5@gw:3128`:           `http_proxy=http://u:REDACTED`,
		`http_proxy=http://u:p@ss#5@gw:3128`:           `http_proxy=http://u:REDACTED`,
		`http_proxy=http://{{ host }}:{{ port }}`:      `http_proxy=http://{{ host }}:{{ port }}`,
		`http_proxy=http://fd00::1:3128`:               `http_proxy=http://fd00::1:3128`,
		`http_proxy=http://[fd00::1]:3128`:             `http_proxy=http://[fd00::1]:3128`,
		`http_proxy=http://http://gw:3128`:             `http_proxy=http://http://gw:3128`,
		`http_proxy=http://gw.corp:None`:               `http_proxy=http://gw.corp:None`,
		`no_proxy=a, b c`:                              `no_proxy=a, b c`,
		`no_proxy=a,b TOKEN=x`:                         `no_proxy=a,b ...=...`,
		`no_proxy=['1', '0', '.', '-', ',', ' ', 'a']`: `no_proxy=['1', '0', '.', '-', ',', ' ', 'a']`,
	} {
		if got := read(t, Options{Root: files{"etc/environment": line}.write(t)}).Holders[0].Settings[0].Text; got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestAWrongPasswordIsMarked(t *testing.T) {
	for userinfo, wrong := range map[string]bool{"u:p%40ss@": false, "u:p@ss@": false, "": false, "u:p%2540ss@": true, "u:old@": true} {
		root := files{"etc/environment": "http_proxy=http://" + userinfo + "gw:3128"}.write(t)
		if got := read(t, Options{Root: root, User: "u", Password: "p@ss"}).Holders[0].Settings[0]; got.WrongPassword != wrong {
			t.Errorf("%s: got %+v", userinfo, got)
		}
	}
}

// neighbours are files in which SECRET shares a line with a setting, or PASSWORD is a proxy's password.
var neighbours = files{
	etcUnits + "a.service":         sets(`"HTTP_PROXY=http://gw:3128" "DB=SECRET"`),
	etcUnits + "b.service":         sets(`"HTTP_PROXY=http://gw:3128 DB=SECRET" "NO_PROXY=a DB=SECRET"`),
	etcUnits + "c.service":         serviceWith("ExecStart=/bin/app --key SECRET --proxy http://gw:3128 SECRET\nEnviron=DB=SECRET HTTP_PROXY=http://gw:3128"),
	etcUnits + "d.service":         serviceWith("Environment=HTTP_PROXY=http://u:PASSWORD@gw:3128\nEnvironmentFile=/etc/d.env"),
	etcUnits + "d.service.d/p":     sets("DB=SECRET HTTPS_PROXY=http://u:PASSWORD@gw:3128"),
	"etc/d.env":                    "export http_proxy=http://gw:3128 DB=SECRET\nno_proxy=a # SECRET\nftp_proxy=\"http://gw:3128\nDB=SECRET\n",
	"etc/environment":              "http_proxy=http://u:PASSWORD@gw:3128\nhttps_proxy=http://gw:3128 DB=SECRET\n",
	"etc/profile.d/a.sh":           "export ftp_proxy=http://gw:3128 DB='SECRET'\n",
	"etc/profile.d/b.sh":           "export all_proxy=http://u:PASSWORD@gw:3128\n",
	"etc/default/a":                "http_proxy=http://gw:3128; cat <<SECRET\n",
	"etc/cron.d/a":                 "@daily root DB=SECRET https_proxy=http://u:PASSWORD@gw:3128 job SECRET\n",
	"etc/supervisor/conf.d/a.conf": "environment=HTTP_PROXY=http://gw:3128,DB=SECRET\n",
	"etc/apt/apt.conf":             `Acquire::http::Proxy "http://u:PASSWORD@gw:3128"; Key "SECRET";`,
	"etc/kubernetes/a.yaml":        `spec: {containers: [{env: [{name: NO_PROXY, value: a}, {name: DB, value: "SECRET"}]}]}`,
	"etc/kubernetes/b.yaml":        "no_proxy: a\nkey: *SECRET\n",
	"etc/gitconfig":                "[http] proxy = http://u:PASSWORD@gw:3128\n",
	"etc/tool.conf":                "key=SECRET via=http://u:PASSWORD@gw.lab.test:3128 SECRET\n",
	"root/.docker/config.json":     `{"auths": {"r": {"auth": "SECRET"}}, "proxies": {"default": {"httpProxy": "http://u:PASSWORD@gw:3128"}}}`,
	"root/.curlrc":                 "proxy = http://u:PASSWORD@gw:3128\n",
	"root/.m2/settings.xml":        "<settings><proxies><proxy><host>gw</host><password>SECRET</password></proxy></proxies></settings>",
}

func TestNoPieceOfASecretIsInASnapshot(t *testing.T) {
	random := rand.New(rand.NewPCG(14, 1))
	// secret joins three pieces that occur nowhere else by characters at which some reader cuts.
	secret := func(joints string) (text string, pieces []string) {
		for i := range 3 {
			piece := []byte("QZ7XJ9")
			random.Shuffle(len(piece), func(a, b int) { piece[a], piece[b] = piece[b], piece[a] })
			if pieces = append(pieces, string(piece)); i > 0 {
				text += string(joints[random.IntN(len(joints))])
			}
			text += string(piece)
		}
		return text, pieces
	}
	for range 30 {
		word, wordPieces := secret("-_./+:@!")
		password, passwordPieces := secret(" ;#&|@/?:!=,%$")
		tree := files{}
		for name, text := range neighbours {
			tree[name] = strings.NewReplacer("SECRET", word, "PASSWORD", password).Replace(text)
		}
		snapshot := read(t, Options{Root: tree.write(t), Proxies: labProxies})
		if len(snapshot.Holders) < 12 || len(snapshot.Unread) == 0 {
			t.Fatalf("too little was read for the test to mean anything: %q", summary(snapshot))
		}
		saved, err := json.MarshalIndent(snapshot, "", "")
		must(t, err)
		for line := range strings.Lines(string(saved)) {
			for _, piece := range append(wordPieces, passwordPieces...) {
				if strings.Contains(line, piece) {
					t.Fatalf("with the secret %q and the password %q, the snapshot has %s", word, password, line)
				}
			}
		}
	}
}
