package redact

import (
	"strings"

	"github.com/lockstep/lockstep/internal/lazyregexp"
)

// tokenShape is a kind of token that begins with a fixed text, and goes on with letters and digits.
type tokenShape struct {
	prefix string
	// others are the further bytes that may follow the prefix.
	others string
	// minLength is the least number of bytes after the prefix. Where the prefix is distinctive it is low, so that a
	// token whose end was cut off is found too.
	minLength int
	// keepPrefix is set if the prefix is not part of the token.
	keepPrefix bool
}

var tokenShapes = []tokenShape{
	{prefix: "ghp_", minLength: 8}, // GitHub
	{prefix: "gho_", minLength: 8},
	{prefix: "ghu_", minLength: 8},
	{prefix: "ghs_", minLength: 8},
	{prefix: "ghr_", minLength: 8},
	{prefix: "github_pat_", others: "_", minLength: 12},
	{prefix: "glpat-", others: "_-.", minLength: 12}, // GitLab
	{prefix: "xoxb-", others: "-", minLength: 12},    // Slack
	{prefix: "xoxp-", others: "-", minLength: 12},
	{prefix: "xoxa-", others: "-", minLength: 12},
	{prefix: "xapp-", others: "-", minLength: 12},
	{prefix: "hooks.slack.com/services/", others: "/", minLength: 20, keepPrefix: true},
	{prefix: "sk-ant-", others: "_-", minLength: 16},  // Anthropic
	{prefix: "sk-proj-", others: "_-", minLength: 16}, // OpenAI
	{prefix: "sk-svcacct-", others: "_-", minLength: 16},
	{prefix: "sk-", minLength: 32},
	{prefix: "sk_live_", minLength: 8}, // Stripe
	{prefix: "sk_test_", minLength: 16},
	{prefix: "rk_live_", minLength: 8},
	{prefix: "whsec_", others: "+/=", minLength: 16},
	{prefix: "AIza", others: "_-", minLength: 30}, // Google
	{prefix: "ya29.", others: "_-.", minLength: 20},
	{prefix: "GOCSPX-", others: "_-", minLength: 16},
	{prefix: "npm_", minLength: 30},
	{prefix: "pypi-AgE", others: "_-", minLength: 16},
	{prefix: "hf_", minLength: 30}, // Hugging Face
	{prefix: "dckr_pat_", others: "_-", minLength: 12},
	{prefix: "SG.", others: "_-.", minLength: 60}, // SendGrid
	{prefix: "hvs.", others: "_-", minLength: 24}, // Vault
	{prefix: "dop_v1_", minLength: 16},            // DigitalOcean
	{prefix: "shpat_", minLength: 16},             // Shopify
	{prefix: "AGE-SECRET-KEY-1", minLength: 8},
	{prefix: "Bearer ", others: "_-.~+/=", minLength: 20, keepPrefix: true},
	{prefix: "bearer ", others: "_-.~+/=", minLength: 20, keepPrefix: true},
	{prefix: `"Basic `, others: "+/=", minLength: 16, keepPrefix: true}, // a header's value in a dump
	{prefix: "'Basic ", others: "+/=", minLength: 16, keepPrefix: true},
	{prefix: "uthorization: token ", others: "_-", minLength: 20, keepPrefix: true},
	{prefix: "uthorization: Token ", others: "_-", minLength: 20, keepPrefix: true},
	{prefix: "uthorization: Basic ", others: "+/=", minLength: 8, keepPrefix: true},
}

// minShapeLength is the length of the shortest text that has a shape, which is a URL such as "a://:b@c".
const minShapeLength = 8

func findShapes(text string) (found []span) {
	if len(text) < minShapeLength {
		return nil
	}
	for _, shape := range tokenShapes {
		found = shape.appendMatches(found, text)
	}
	found = appendAWSKeyIDs(found, text)
	found = appendJWTs(found, text)
	found = appendPrivateKeys(found, text)
	found = appendURLCredentials(found, text)
	return appendAssignments(found, text)
}

func (s tokenShape) appendMatches(found []span, text string) []span {
	scanned := 0
	for start := range indexesOf(text, s.prefix) {
		from := start + len(s.prefix)
		if start < scanned || !s.keepPrefix && !startsWord(text, start) {
			continue
		}
		scanned = from + runLength(text[from:], s.others)
		rest := strings.TrimRight(text[from:scanned], ".")
		if s.keepPrefix {
			start = from
		}
		// A name in code, such as hf_ with a long identifier, is in one case and has no digit.
		if len(rest) >= s.minLength && (looksGenerated(rest) || len(rest) >= 30 && s.others == "") {
			found = append(found, span{start, from + len(rest), Shaped})
		}
	}
	return found
}

func appendAWSKeyIDs(found []span, text string) []span {
	const length = 20
	for _, prefix := range []string{"AKIA", "ASIA"} {
		for start := range indexesOf(text, prefix) {
			next := text[start:min(len(text), start+length+1)]
			if startsWord(text, start) && runLength(next, "") == length && !classesOf(next[:length]).lower {
				found = append(found, span{start, start + length, Shaped})
			}
		}
	}
	return found
}

// appendJWTs finds JSON Web Tokens, whose first two parts are JSON objects in base64.
func appendJWTs(found []span, text string) []span {
	scanned := 0
	for start := range indexesOf(text, "eyJ") {
		if start < scanned || !startsWord(text, start) {
			continue
		}
		scanned = start + runLength(text[start:], "_-.")
		token := strings.TrimRight(text[start:scanned], ".")
		if strings.Contains(token, ".eyJ") {
			found = append(found, span{start, start + len(token), Shaped})
		}
	}
	return found
}

// keyLine is one line of a key in PEM, after a line break that may be escaped and followed by indentation or pytest's "E".
const keyLine = `(?:(?:\s|\\+[nrt]|\bE )+[A-Za-z0-9+/=]{16,})`

var (
	// privateKey matches a whole key, or the beginning of one whose end was cut off.
	privateKey = lazyregexp.New(`-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----` +
		`(?:(?:[\w\s+/=:,.>|]|\\+[nrt/]|-\w)+-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----|` + keyLine + `+)`)
	// privateKeyEnd matches the end of a key whose beginning was cut off.
	privateKeyEnd = lazyregexp.New(`[A-Za-z0-9+/=]{16,}` + keyLine + `*(?:\s|\\+[nrt]|\bE )+(?:[A-Za-z0-9+/=]+(?:\s|\\+[nrt]|\bE )+)?-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----`)
)

func appendPrivateKeys(found []span, text string) []span {
	if !strings.Contains(text, "PRIVATE KEY") {
		return found
	}
	for _, match := range append(privateKey().FindAllStringIndex(text, -1), privateKeyEnd().FindAllStringIndex(text, -1)...) {
		found = append(found, span{match[0], match[1], Shaped})
	}
	return found
}

// maxLoginBytes limits the user and password of a URL.
const maxLoginBytes = 2 << 10

// appendURLCredentials finds the password of each URL, or its user if that is a token.
func appendURLCredentials(found []span, text string) []span {
	for at := range indexesOf(text, "://") {
		start := at + len("://")
		login := loginOf(text[start:min(len(text), start+maxLoginBytes)])
		user, password, _ := strings.Cut(login, ":")
		isTemplate := password != "" && strings.ContainsAny(password[:1], "${*") || password == "%s" || password == "%v"
		switch {
		case strings.Contains(login, MarkerPrefix):
		case len(user) >= 2*minGeneratedLength && mixesLettersAndDigits(user):
			found = append(found, span{start, start + len(login), Shaped})
		case password != "" && !isTemplate:
			found = append(found, span{start + len(user) + 1, start + len(login), Shaped})
		}
	}
	return found
}

// loginOf returns the user and password at the start of what follows a URL's "://", or "".
// People put "@", "/" and "#" in passwords without escaping them, so a URL parser would miss some.
func loginOf(rest string) string {
	if end := strings.IndexAny(rest, " \t\r\n\"'`<>\\"); end >= 0 {
		rest = rest[:end]
	}
	at := strings.IndexByte(rest, '@')
	if at < 0 {
		return ""
	}
	user, password, _ := strings.Cut(rest[:at], ":")
	afterPort := strings.TrimLeft(password, "0123456789")
	isHostAndPort := afterPort != "" && strings.ContainsAny(afterPort[:1], "/?#,") && (afterPort != password || afterPort[0] == '/')
	if strings.ContainsAny(user, "/?#[") || isHostAndPort || strings.HasSuffix(password, "/") {
		return ""
	}
	host := rest[at:]
	if end := strings.IndexAny(host, "/?,;)]"); end >= 0 {
		host = host[:end]
	}
	return rest[:at+strings.LastIndexByte(host, '@')]
}

const (
	maxNameBytes = 64
	// minAssignedLength is the shortest value that is found after a name and ":" or " = ", where source code also has names.
	minAssignedLength = 20
)

// appendAssignments finds values that follow a secret's name, as in a dump of the environment, a query or JSON.
func appendAssignments(found []span, text string) []span {
	for _, separator := range []string{"=", ":"} {
		scanned := 0
		for at := range indexesOf(text, separator) {
			before := text[max(0, at-maxNameBytes):at]
			name := strings.TrimRight(before, ` "'\`)
			start := len(text) - len(strings.TrimLeft(text[at+1:], ` "'\`))
			isTight := separator == "=" && name == before && start == at+1
			// The value's beginning is looked at first, since that is quick and rules out nearly every line.
			beginning := text[start:min(len(text), start+maxNameBytes)]
			beginning = beginning[:runLength(beginning, assignedBytes)]
			if at < scanned || len(beginning) < minWordLength || !mixesLettersAndDigits(beginning) {
				continue
			}
			name = name[strings.LastIndexFunc(name, func(r rune) bool { return r > 'z' || !isWordByte(byte(r)) && r != '-' })+1:]
			if secrecyOf(name) != secret {
				continue
			}
			scanned = start + runLength(text[start:], assignedBytes)
			assigned := strings.TrimRight(text[start:scanned], ".")
			isCode := strings.HasPrefix(text[scanned:], "(") || strings.HasPrefix(text[scanned:], "[") || strings.HasPrefix(text[scanned:], ":")
			isLongEnough := isTight || len(assigned) >= minAssignedLength
			if isLongEnough && !isCode && couldBeSecret(assigned, secret) {
				found = append(found, span{start, start + len(assigned), Shaped})
			}
		}
	}
	return found
}

// assignedBytes are those, besides letters and digits, that a value after a secret's name may have.
const assignedBytes = "+/=_-.~%!@#*"
