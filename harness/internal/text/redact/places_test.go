package redact

import (
	"math/rand/v2"
	"strings"
	"testing"
)

// In these tables, the text between « and » must be masked, and the rest must stay.
func split(marked string) (text, want string) {
	for {
		before, rest, found := strings.Cut(marked, "«")
		text, want = text+before, want+before
		if !found {
			return text, want
		}
		var secret string
		secret, marked, _ = strings.Cut(rest, "»")
		text, want = text+secret, want+Mask
	}
}

func expectMasked(t *testing.T, mask func(string) string, cases ...string) {
	t.Helper()
	for _, marked := range cases {
		text, want := split(marked)
		if got := mask(text); got != want {
			t.Errorf("%s\n got: %s\nwant: %s", text, got, want)
		} else if again := mask(got); again != got {
			t.Errorf("masking %s again gave %s", got, again)
		}
	}
}

var placeCases = []string{
	// Queries.
	"GET http://a.test/f?ref=main&private_token=«glpat-1»&x=1 failed",
	"https://s3.test/o?X-Amz-Date=2026&X-Amz-Credential=«AK%2F1»&X-Amz-Signature=«0a1b»",
	`{"url": "http://a.test/?api_key=«k'1»", "n": 1}`,
	`url 'http://a.test/?sig=«abc»', next`,
	`http://a.test/?a=1\u0026token=«t»\u0026b=2 http://a.test/?a=1&amp;key=«k»`,
	"http://a.test/?api%5Fkey=«k»&monkey=1&keys=2&token=",
	// User and password.
	"http://ci:«pa#ss/x»@proxy:3128 https://«ghp_0123456789abcdefghij»@git.test/r",
	"http://h:$PORT/a@b docker://reg.test:5000/img@sha256:0a http://[fd00::1]/a@b",
	// Assignments.
	"export VAULT_TOKEN=«hvs.1» http_proxy=http://p:3128",
	`PGPASSWORD='«a b»' psql; apiKey="«a\"b»"; sshpass=«a\ b»`,
	`TOKEN='«it'\''s»' next`,
	`echo 'TOKEN=«it'\''s»' > 'f'`,
	`echo "export TOKEN=«abc»" > "f"`,
	`Environment="DB_PASSWORD=«a b»" "HTTP_PROXY=http://p:3128"`,
	`kubespray -e 'registry_password=«x» user=ci' -e '{db_password: «y», n: 1}' .`,
	"[main]\nproxy_password = «a;b»\nname = x",
	"kubeadm join --token «abcdef.0123» --token-ttl 1h --password=«x» --password-stdin y --ask-pass site.yml",
	"STRIPE_KEY=«a» GH_PAT=«b» DOCKER_AUTH_CONFIG=«c» registry_auth=«d» password_registry=«e» auth_method=f",
	// Mappings and headers.
	`{"password": "«a\"b»", "user": "ci", 'token': '«t»', "secret":"«s»", "pin_token": «12»}`,
	`"stdout": "{\"password\": \"«x»\"}\nTOKEN=«y»\nHOME=/root"`,
	"  - password: «two words»\r\n    user: ci",
	"> Proxy-Authorization: Basic «Y2k6cA==»\n> Accept: */*",
	`curl -H "Authorization: Bearer «a.b»" -H 'PRIVATE-TOKEN: «c»' http://a.test`,
	// No secret.
	`TOKEN=$VAULT_TOKEN TOKEN="${x}" TOKEN=$(cat /f) password={{ pw }} use_token=true [ $token == x ]`,
	"token_file=/etc/t secret_name=db PWD=/root bypass=1 sort_key=a gpg_key=b PasswordAuthentication=no",
	"cannot read the token: no such file\nci ALL=(ALL) NOPASSWD: ALL\n--- PASS: TestX\nsecrets:\n  - a",
	"TASK [kubernetes/tokens : Make tokens] ***",
}

func TestWhatStandsWhereACredentialBelongsIsMasked(t *testing.T) {
	var r *Redactor
	expectMasked(t, r.String, placeCases...)
	expectMasked(t, func(text string) string { return inChunks(t, r, text, 1) }, placeCases...)
	expectMasked(t, r.Name, "Vault token: fetch it", "Pass --token to kubeadm", "Log in with password=«x»")
	expectMasked(t, r.URL, `http://a.test/p?token=«a"b<c>'»&v=1`, "http://u:«p»@a.test/#access_token=«t»", "http://a.test/?v=1")
}

func TestACutPasswordIsMaskedPieceByPiece(t *testing.T) {
	r := New("ci", "ab Zq7kWX;horse#t0")
	expectMasked(t, r.String,
		"http_proxy=http://ci:«ab»",
		"Invalid environment assignment, ignoring: «Zq7kWX;horse#t0»@proxy.lab.test:3128",
		"sh: «Zq7kWX»: not found",
		"sh: «horse»: not found",
		"# «t0»@proxy.lab.test",
		"about horses")
	expectMasked(t, r.Name, "http://ci:«ab»", "«zq7kwx»:80", "/usr/bin/horse", "http://ci:abc")
	if r.Contains([]byte("http://ci:ab Zq7kWX")) {
		t.Error("a piece is taken for the whole password")
	}
}

func TestOrdinarySecretsStayInNames(t *testing.T) {
	r := &Redactor{}
	r.Public("worker-01a", "agent*")
	ordinary := []string{"true", "1", "test", "containerd", "python3", "dl.example.test", "10.77.0.11", "a.test,10.0.0.0/8",
		"/etc/environment", "HTTP_PROXY", "http://proxy.lab.test:3128", "worker-01a", "agent-7f3"}
	for _, value := range append(ordinary, "hunter2", "correct-horse-battery") {
		r.AddSecret(value)
	}
	expectMasked(t, r.Name, append(ordinary, "/opt/«hunter2»/run", "Use «correct-horse-battery»")...)
	expectMasked(t, r.String, "echo «test» true 1 corp.test /test/ testing", `x\n«test».`, "ping «dl.example.test»")
	expectMasked(t, r.Value, "dl.example.test:80", "http://dl.example.test/test/a?p=«test»", "it printed «containerd»")
}

func TestSecretsAreLearntFromAScript(t *testing.T) {
	r := &Redactor{}
	r.AddFromScript(`export A_TOKEN='one '"Tw0"\!
curl "http://a.test/?api_key=k%2B3y-x9&key=packages" -x 'http://u:Pw1x9z#y@p:1'
B_TOKEN=Thr33x9 run fast
cat > f <<END
DB_PASSWORD=f0ur and more
END`)
	expectMasked(t, r.String, "«one Tw0!»", "«k+3y-x9»", "«Pw1x9z»", "«Thr33x9» run fast", "«f0ur and more»", "packages")
}

func TestASecretThatIsTheWordPasswordHidesNoOther(t *testing.T) {
	r := &Redactor{}
	r.AddSecret("password")
	expectMasked(t, r.String, "db_«password»=«other»")
}

func TestInteractiveShowsAPromptAtOnce(t *testing.T) {
	var out strings.Builder
	_, _ = New("ci", "s3cret!").Interactive(&out).Write([]byte("s3cret! Go on? "))
	if out.String() != Mask+" Go on? " {
		t.Errorf("got %q", out.String())
	}
}

func TestAStreamIsMaskedAsAWholeTextIs(t *testing.T) {
	tokens := []string{
		"token", "db_password", "Authorization", "Basic ", "--", "=", ":", ": ", " ", "\n", "\r", `"`, `'`, `\`, `\"`, `\n`, "?", "&", "@", "/", "#", ";",
		"{", "}", ",", "$", "http://", "ci", "ab", "Zq7kWX", "test", "é", "\xff",
	}
	random := rand.New(rand.NewPCG(1, 2))
	r := New("ci", "ab Zq7kWX")
	r.AddSecret("test")
	for range 5000 {
		var text string
		for range random.IntN(12) {
			text += tokens[random.IntN(len(tokens))]
		}
		whole := r.String(text)
		if streamed := inChunks(t, r, text, 1+random.IntN(5)); streamed != whole || strings.Contains(whole+r.Name(text)+r.URL(text), "Zq7kWX") {
			t.Fatalf("%q: got %q as a whole and %q as a stream", text, whole, streamed)
		}
	}
}
