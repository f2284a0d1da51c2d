package fakeproxy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"
)

const (
	// keptHead is how much of a head is kept, to read its request line if the request proves to be invalid.
	keptHead = 1024
	// tlsHandshake is the first byte of a ClientHello's record.
	tlsHandshake = 0x16
	// lingerTime lets a client read its refusal before unread bytes make the kernel reset the connection.
	lingerTime = 500 * time.Millisecond
)

// readHead is Read while a request is awaited.
func (c *client) readHead(p []byte) (int, error) {
	if c.refused {
		return 0, io.EOF
	}
	n, err := c.Conn.Read(p)
	if n > 0 && !c.gotFirstBytes {
		c.gotFirstBytes = true
		secure := c.proxy.config.TLS != nil
		switch {
		case secure && p[0] == tlsHandshake:
			if err := c.startTLS(bytes.Clone(p[:n])); err != nil {
				c.handshakeFailed(err)
				return 0, io.EOF
			}
			return c.readHead(p)
		case p[0] == tlsHandshake:
			return c.refuse(http.StatusBadRequest, TLSOnPlainPort, "the client began TLS, but the proxy's URL is http://")
		case p[0] < ' ' && p[0] != '\r' && p[0] != '\n' || p[0] > '~':
			// http.Server would wait for the end of a line that never comes.
			return c.refuse(http.StatusBadRequest, Malformed, describeBinary(p[0]))
		case secure:
			c.keep(p[:n])
			return c.refuse(http.StatusBadRequest, PlainOnTLSPort, "the client spoke plain text, but the proxy's URL is https://")
		}
	}
	c.keep(p[:n])
	if err == nil || n > 0 {
		return n, nil
	}
	begun, timedOut := len(c.head) > 0, errors.Is(err, os.ErrDeadlineExceeded)
	switch {
	case timedOut && (begun || c.reused):
		return c.refuse(http.StatusRequestTimeout, Stalled, "the request's head was not complete after "+c.proxy.config.StallTimeout.String())
	case timedOut:
		return c.refuse(http.StatusRequestTimeout, Stalled, "the client connected and sent nothing for "+c.proxy.config.StallTimeout.String())
	case begun && c.proxy.ctx.Err() != nil:
		c.recordInvalid(0, Stalled, "the request's head was not complete when the proxy closed")
		return 0, io.EOF
	case begun:
		return c.refuse(http.StatusBadRequest, Malformed, "the client stopped in the middle of a request's head")
	}
	return 0, err
}

func (c *client) keep(p []byte) {
	if len(c.head) == 0 {
		p = bytes.TrimLeft(p, "\r\n")
	}
	c.head = append(c.head, p[:min(len(p), keptHead-len(c.head))]...)
}

func describeBinary(first byte) string {
	if first == 4 || first == 5 {
		return fmt.Sprintf("the client spoke SOCKS%d to an HTTP proxy", first)
	}
	return fmt.Sprintf("the client sent binary data, starting with %#02x", first)
}

func (c *client) handshakeFailed(err error) {
	c.refused = true
	switch {
	case rejectsCertificate(err):
		c.recordInvalid(0, CARejected, "the client rejected the https:// proxy's own certificate")
	case errors.Is(err, os.ErrDeadlineExceeded):
		c.recordInvalid(0, Stalled, "the TLS handshake with the proxy was not complete after "+c.proxy.config.StallTimeout.String())
	case !hungUp(err):
		c.recordInvalid(0, Malformed, "the TLS handshake with the proxy failed: "+err.Error())
	}
}

// refuse answers an invalid request itself, and returns io.EOF so that http.Server takes the client to be gone.
func (c *client) refuse(status int, problem Problem, detail string) (int, error) {
	c.recordInvalid(status, problem, detail)
	_ = c.SetDeadline(time.Now().Add(lingerTime))
	text := "fakeproxy: " + detail + "\n"
	_, _ = fmt.Fprintf(c.Conn, "HTTP/1.1 %d %s\r\nContent-Type: text/plain\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s",
		status, http.StatusText(status), len(text), text)
	_ = c.CloseWrite()
	_, _ = io.Copy(io.Discard, c.Conn)
	return 0, io.EOF
}

// writeRejection is Write while a request is awaited, when only http.Server's own error responses are written.
func (c *client) writeRejection(response []byte) (int, error) {
	if c.refused {
		return len(response), nil
	}
	line, _, _ := strings.Cut(string(response), "\r\n")
	_, reason, _ := strings.Cut(line, " ")
	code, reason, _ := strings.Cut(reason, " ")
	status, _ := strconv.Atoi(code)
	method, rest := requestLine(c.head)
	switch {
	case status == http.StatusRequestHeaderFieldsTooLarge:
		_, _ = c.refuse(status, HeaderTooLarge, fmt.Sprintf("the request's head is over %d KiB", maxHead>>10))
	case method == http.MethodConnect && (rest == "" || rest[0] == ':' || strings.HasPrefix(rest, "HTTP/")):
		_, _ = c.refuse(status, NoHost, "the request names no host")
	default:
		_, _ = c.refuse(status, Malformed, "the request is not valid HTTP/1: "+reason)
	}
	return len(response), nil
}

func (c *client) recordInvalid(status int, problem Problem, detail string) {
	c.refused = true
	x := Exchange{Status: status, Problem: problem, Detail: detail}
	x.Method, x.Target = guessTarget(c.head)
	entry := c.proxy.journal.begin(c, x)
	entry.sent.Store(int64(len(c.head)))
	entry.end()
}

// requestLine splits the first line of head, if it starts with a method.
// Other words are not trusted: on a reused connection the head may lack its first bytes.
func requestLine(head []byte) (method, rest string) {
	line, _, _ := strings.Cut(string(head), "\n")
	method, rest, _ = strings.Cut(strings.TrimSpace(line), " ")
	switch method {
	case http.MethodConnect, http.MethodDelete, http.MethodGet, http.MethodHead, http.MethodOptions,
		http.MethodPatch, http.MethodPost, http.MethodPut, http.MethodTrace:
		return method, strings.TrimSpace(rest)
	}
	return "", ""
}

// guessTarget reads the method and the target from the head of an invalid request, as far as it can.
func guessTarget(head []byte) (method, target string) {
	method, rest := requestLine(head)
	uri, _, complete := strings.Cut(rest, " ")
	if method == http.MethodConnect {
		uri = "//" + uri
	}
	u, err := url.Parse(uri)
	if err != nil || !complete && u.Path == "" {
		return method, ""
	}
	to, _ := parseTarget(method, u)
	return method, to.String()
}
