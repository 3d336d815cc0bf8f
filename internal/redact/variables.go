package redact

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/lazyregexp"
)

const (
	// MinDeclaredLength is the shortest value that is redacted at all.
	MinDeclaredLength = 6
	// minWordLength is the shortest guessed secret that does not mix letters and digits.
	minWordLength = 8
	// minGeneratedLength is the shortest value that counts as a secret where the name says little.
	minGeneratedLength = 16
)

// secrecy is how sure it is, from its name, that a variable holds a secret.
type secrecy int

const (
	notSecret secrecy = iota
	maybeSecret
	secret
)

// The words in the names of variables, in lower case.
var (
	secretEndings = []string{"token", "secret", "password", "passwd", "passphrase", "credential", "credentials",
		"apikey", "accesskey", "secretkey", "privatekey", "masterkey", "encryptionkey", "signingkey", "accountkey", "dbpass"}
	maybeSecretWords = []string{"key", "keys", "auth", "authorization", "cookie", "dsn", "pat", "webhook", "salt", "tokens", "secrets"}
	// harmlessWords show that a token or a key is no credential, wherever they are in its name.
	harmlessWords = []string{"public", "pub", "publishable", "cache", "gpg", "idempotency", "page", "next", "continuation", "trace", "commit"}
	// harmlessLastWords show that a variable only says something about a secret.
	harmlessLastWords = []string{"file", "path", "dir", "sock", "name", "type", "user", "username", "host", "endpoint", "arn", "version", "helper", "provider", "store"}
	// commonValues are what people set where they need no real secret. They also occur in ordinary output.
	commonValues = []string{"postgres", "postgresql", "password", "changeme", "disabled", "development", "production", "localhost", "placeholder",
		"required", "optional", "undefined", "rabbitmq", "minioadmin", "keycloak", "database", "elasticsearch", "anonymous", "insecure", "redacted",
		"not-needed", "not-used", "sha256", "base64", "oauth2", "test123", "abc123"}
)

// wordsOf splits a name such as AWS_SECRET_KEY, x-api-key or accessToken into words, in lower case.
func wordsOf(name string) []string {
	var spaced []byte
	for i := range len(name) {
		if i > 0 && isUpper(name[i]) && isLower(name[i-1]) {
			spaced = append(spaced, ' ')
		}
		spaced = append(spaced, name[i])
	}
	return strings.FieldsFunc(strings.ToLower(string(spaced)), func(r rune) bool { return r < 'a' || r > 'z' })
}

func secrecyOf(name string) secrecy {
	words := wordsOf(name)
	if len(words) == 0 || slices.Contains(harmlessLastWords, words[len(words)-1]) || strings.HasPrefix(name, "GIT_CONFIG_KEY_") {
		return notSecret
	}
	result := notSecret
	isHarmless := false
	for i, word := range words {
		isHarmless = isHarmless || slices.Contains(harmlessWords, word)
		withPrevious := strings.Join(words[max(0, i-1):i+1], "")
		isSecretWord := slices.ContainsFunc(secretEndings, func(ending string) bool { return strings.HasSuffix(word, ending) || withPrevious == ending })
		// "NEXT_PAGE_TOKEN" is no credential, but "CACHE_PASSWORD" and "NEXT_AUTH_SECRET" are.
		isExcused := isHarmless && (word == "token" || word == "key") && words[max(0, i-1)] != "auth"
		switch {
		case isExcused:
		case isSecretWord, i > 0 && (word == "pass" || word == "pwd" || word == "pw"):
			result = secret
		case slices.Contains(maybeSecretWords, word):
			result = max(result, maybeSecret)
		}
	}
	return result
}

// SecretsIn returns the values among variables, given as NAME=value, that look secret: by their names, or as the password of a URL.
func SecretsIn(variables []string) (secrets []string) {
	for _, pair := range variables {
		name, text, _ := strings.Cut(pair, "=")
		text = strings.TrimSpace(text)
		if len(text) < MinDeclaredLength {
			continue
		}
		logins := appendURLCredentials(nil, text)
		for _, login := range logins {
			password, err := url.PathUnescape(text[login.start:login.end])
			if err == nil && couldBeSecret(password, secret) {
				secrets = append(secrets, password)
			}
		}
		level := secrecyOf(name)
		if name == "PASS" { // In other text, that word reports a test.
			level = secret
		}
		if len(logins) == 0 && couldBeSecret(text, level) {
			secrets = append(secrets, text)
		}
		secrets = append(secrets, secretsInConnectionString(text)...)
	}
	return secrets
}

var (
	// setting matches one setting of a connection string, a query or a list of options.
	setting = lazyregexp.New(`([A-Za-z][\w.-]*)=("[^"]*"|'[^']*'|[^;&\s]+)`)
	// mysqlLogin matches the login of a data source name such as user:password@tcp(host)/database.
	mysqlLogin = lazyregexp.New(`^[^:@/\s]+:(.+)@(?:tcp|unix)\(`)
)

// secretsInConnectionString returns the secrets in a value such as "Server=db;Password=…".
func secretsInConnectionString(text string) (secrets []string) {
	if strings.Contains(text, "@tcp(") || strings.Contains(text, "@unix(") {
		if login := mysqlLogin().FindStringSubmatch(text); login != nil && couldBeSecret(login[1], secret) {
			secrets = append(secrets, login[1])
		}
	}
	if !strings.Contains(text, "=") {
		return secrets
	}
	for _, match := range setting().FindAllStringSubmatchIndex(text, -1) {
		name := text[match[2]:match[3]]
		value := text[match[4]:match[5]]
		if strings.HasSuffix(text[:match[2]], ";") { // Between semicolons, a value may have spaces.
			value, _, _ = strings.Cut(text[match[4]:], ";")
		}
		value = strings.Trim(value, `"' `)
		if (secrecyOf(name) == secret || name == "Pwd") && couldBeSecret(value, secret) {
			secrets = append(secrets, value)
		}
	}
	return secrets
}

// reference matches a value that only refers to another variable or to a command. A password may also start with "$".
var reference = lazyregexp.New(`^\$([{(]|[A-Z_][A-Z0-9_]*\b|[a-z_]+$)`)

// couldBeSecret rules out the values whose redaction would damage ordinary output: words, numbers, paths and plain URLs.
func couldBeSecret(text string, level secrecy) bool {
	_, notNumber := strconv.ParseFloat(text, 32)
	switch {
	case level == notSecret, len(text) < MinDeclaredLength, isPath(text), slices.Contains(commonValues, strings.ToLower(text)):
		return false
	case strings.HasPrefix(text, "$") && reference().MatchString(text), notNumber == nil && len(text) < minGeneratedLength:
		return false
	case strings.Contains(text, "://") && !strings.HasPrefix(text, "{"):
		return slices.ContainsFunc(generatedPart().FindAllString(text, -1), func(part string) bool { return classesOf(part) == classes{true, true, true} })
	case level == maybeSecret:
		return len(text) >= minGeneratedLength && mixesLettersAndDigits(text)
	}
	return len(text) >= minWordLength || mixesLettersAndDigits(text)
}

var pathStart = lazyregexp.New(`^(~|\.\.?|[A-Za-z]:)?[/\\]`)

// isPath reports whether a value is a file's path. A key in base64 may also start with a slash.
func isPath(text string) bool {
	isBase64 := runLength(text, "+/=") == len(text) && len(text)%4 == 0 && len(text) >= 32 && classesOf(text) == classes{true, true, true}
	return pathStart().MatchString(text) && !isBase64
}

// IsSecretField reports whether a field of a service's reply, such as access_token, holds a credential.
func IsSecretField(name, text string) bool {
	isOneWord := len(text) >= minGeneratedLength && !strings.ContainsAny(text, " \n[")
	return isOneWord && looksGenerated(text) && secrecyOf(name) == secret && couldBeSecret(text, secret)
}
