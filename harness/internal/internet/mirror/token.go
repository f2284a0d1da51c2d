package mirror

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"
)

const (
	// placeholder is stored where a credential was.
	placeholder  = "REDACTED"
	maxTokenBody = 1 << 20
)

// grant is a token service's answer, in the distribution project's token authentication protocol.
type grant struct {
	Token       string `json:"token"`
	AccessToken string `json:"access_token"`
}

func tokenIn(body []byte) string {
	var g grant
	if json.Unmarshal(body, &g) != nil {
		return ""
	}
	return cmp.Or(g.Token, g.AccessToken)
}

var challengeParameter = regexp.MustCompile(`(\w+)\s*=\s*(?:"([^"]*)"|([^\s,"]*))`)

// tokenURL returns where a Bearer challenge says that a token is to be had.
func tokenURL(challenge string) (*url.URL, bool) {
	scheme, rest, _ := strings.Cut(challenge, " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return nil, false
	}
	parameters := map[string]string{}
	for _, match := range challengeParameter.FindAllStringSubmatch(rest, -1) {
		parameters[strings.ToLower(match[1])] = match[2] + match[3]
	}
	realm, err := url.Parse(parameters["realm"])
	if err != nil || realm.Host == "" || realm.Scheme != "http" && realm.Scheme != "https" {
		return nil, false
	}
	query := realm.Query()
	if service := parameters["service"]; service != "" {
		query.Set("service", service)
	}
	for scope := range strings.FieldsSeq(parameters["scope"]) {
		query.Add("scope", scope)
	}
	realm.RawQuery = query.Encode()
	return realm, true
}

// sendWithToken answers a registry's challenge itself, so that a replay needs no token. If
// the registry refuses that token, the client gets the challenge, since it may have credentials.
func (u *upstream) sendWithToken(ctx context.Context, req *http.Request) (*http.Response, error) {
	resp, err := u.send(ctx, req)
	if err != nil || resp.StatusCode != http.StatusUnauthorized {
		return resp, err
	}
	realm, ok := tokenURL(resp.Header.Get("Www-Authenticate"))
	if !ok {
		return resp, nil
	}
	u.realms.Store(realmKey(realm), true)
	if isPing(req.URL) {
		return resp, nil // Docker and CRI-O log in only if their ping is challenged.
	}
	token, err := u.token(ctx, realm, req)
	if err == nil && token == "" {
		return resp, nil
	}
	resp.Body.Close()
	if err != nil {
		return nil, fmt.Errorf("asking %s for a token: %w", realm.Host, err)
	}
	retry := req.Clone(ctx)
	retry.Header.Set("Authorization", "Bearer "+token)
	return u.send(ctx, retry)
}

// token returns "" if the service grants none.
func (u *upstream) token(ctx context.Context, realm *url.URL, challenged *http.Request) (string, error) {
	req := &http.Request{Method: http.MethodGet, URL: realm, Header: http.Header{}}
	if user, password, ok := challenged.BasicAuth(); ok && (realm.Scheme == "https" || challenged.URL.Scheme == "http") {
		req.SetBasicAuth(user, password)
	}
	resp, err := u.send(ctx, req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxTokenBody))
	return tokenIn(body), err
}

func realmKey(u *url.URL) string { return strings.ToLower(u.Hostname()) + u.Path }

func (u *upstream) isRealm(target *url.URL) bool {
	_, ok := u.realms.Load(realmKey(target))
	return ok
}

func isPing(u *url.URL) bool { return u.Path == "/v2/" }

// mayGrantTokens does not rely on a challenge, since scripts go to a token service without one.
// It has to be choosy, because an ordinary file with a "token" key must replay unchanged.
func (u *upstream) mayGrantTokens(target *url.URL) bool {
	query, base := target.Query(), path.Base(target.Path)
	return u.isRealm(target) || query.Has("service") || query.Has("scope") || base == "token" || base == "auth"
}

// standIn returns the body to store in place of a response that is part of
// logging in, or "" for any other. It leaves got's body readable from its start.
func (u *upstream) standIn(h hop, got *http.Response) (string, error) {
	if got.StatusCode == http.StatusUnauthorized && isPing(h.url) {
		return "{}", nil
	}
	if got.StatusCode != http.StatusOK || !u.mayGrantTokens(h.first) && !u.mayGrantTokens(h.url) {
		return "", nil
	}
	start, err := io.ReadAll(io.LimitReader(got.Body, maxTokenBody))
	if err != nil {
		return "", err
	}
	got.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(start), got.Body), got.Body}
	if tokenIn(start) == "" {
		return "", nil
	}
	body, err := json.Marshal(grant{Token: placeholder, AccessToken: placeholder})
	return string(body), err
}
