package redact

import "testing"

func TestATokenAsAURLsUserIsMaskedAndANameIsNot(t *testing.T) {
	var r *Redactor
	for _, mask := range []func(string) string{r.String, r.Name, r.URL} {
		expectMasked(t, mask,
			"http://«SEKR1a2b3c4d5e6f7a8b9c0d1e2f3»:@prx.test:3128",
			"http://«SEKRabcdefghijklmnop12»:@prx.test:3128",
			"https://«glpat-SEKRa1b2c3d4e5f6g7h8i9j0.01.0w1a2b3c4»@git.test",
			"https://«glpat-abcdefghij-klmnopqrs»:«x»@git.test",
			"https://«abcdefghijklmnopqrstuv»:«x-oauth-basic»@git.test/r",
			"https://«3f2a9c1e-7b4d-4e8a-9c2f-1a2b3c4d5e6f»:«pa/ss»@git.test/r?sig=«s»",
			"https://ci:@git.test", "https://git@git.test", "https://x-access-token:«t»@git.test",
			"https://firstname.lastname.contractor2@git.test",
			"http://svc-k8s-deploy-production-01:«p»@prx.test", "http://svc-deploy-production-01:@prx.test",
			"http://firstname.lastname%40corp.test:«p»@prx.test", "http://jenkinsbuildagentprod01:«p»@prx.test",
			"https://a1b2c3d4e5f6a7b8c9d0e1f2.test:443/a@b")
	}
}

func TestSignedAndNestedURLsAreMasked(t *testing.T) {
	var r *Redactor
	for _, mask := range []func(string) string{r.String, r.Name, r.URL, Query} {
		expectMasked(t, mask,
			"http://a.test/?x-oss-signature=«S1»&q-signature=«S2»&oauth_signature=«S3»&OSSAccessKeyId=«S4»&access_key_id=«S5»&q-ak=«S6»",
			"http://a.test/?oauth_signature_method=HMAC-SHA1&SignatureVersion=2&id=3&keyid=4",
			"http://a.test/a;jsessionid=«S.n1»", "http://a.test/a;v=1;JSESSIONID=«S»;w=2/b?x=1&sig=«s»",
			"http://a.test/a;version=1?x=1", "http://a.test/a;jsessionid=",
			"http://a.test/?next=«https%3A%2F%2Fb%2F%3Ftoken%3DS»&v=1",
			"http://a.test/?next=«%2F%3fa%3d100%%26code%3dS»",
			"http://a.test/?next=«%2F%3Fto%3D%252F%253Fsig%253DS»",
			"http://a.test/?next=«https%3A%2F%2Fu%3AS%40b%2F»",
			"http://a.test/?next=https%3A%2F%2Fb%2F%3Fpage%3D2&selector=key%3Dweb&to=a%40b.test&q=%3Ftoken%3D")
	}
}

func TestSecretsAreLearntFromAUserAndFromAURLInAQuery(t *testing.T) {
	r := &Redactor{}
	r.AddFrom("https://SEKR1a2b3c4d5e6f7a8b9c0d:@a.test/?next=https://b.test/?token=k%2B3y-x9")
	expectMasked(t, r.String, "«SEKR1a2b3c4d5e6f7a8b9c0d» «k+3y-x9» b.test")
}
