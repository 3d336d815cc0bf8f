package remote

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/lockstep/lockstep/internal/atomicfile"
	"github.com/lockstep/lockstep/internal/textfile"
	"github.com/lockstep/lockstep/server/middleware"
	"github.com/lockstep/lockstep/session/remoterunner"
)

const (
	tokenVariable     = "LOCKSTEP_TOKEN"
	tokenFileVariable = "LOCKSTEP_TOKEN_FILE"
	savedFormat       = 1
	savedName         = "server.json"
	maxTokenBytes     = 4 << 10
)

// Address is a team's server, and where this machine finds the token for it.
type Address struct {
	URL string
	// PlainHTTP allows the token to go to another machine without TLS, as on a VPN.
	PlainHTTP bool
	// folder is where the home keeps this server's files. tokenFile is the file that the command line names, if any.
	folder, tokenFile string
}

// savedServer is what the home stores about a server, for hooks and for commands that are run without --remote.
type savedServer struct {
	Format    int    `json:"format"`
	URL       string `json:"url"`
	TokenFile string `json:"token_file,omitempty"`
	PlainHTTP bool   `json:"plain_http,omitempty"`
}

// Locate parses a server's URL as a person typed it. The home and the token's file may be "".
func Locate(home, text, tokenFile string) (address Address, err error) {
	// No error repeats the text, which may hold a secret.
	parsed, err := url.Parse(strings.TrimSpace(text))
	switch {
	case err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https":
		return address, errors.New("--remote takes the server's URL, such as https://lockstep.example.com or http://127.0.0.1:8700")
	case parsed.User != nil || parsed.RawQuery != "" || parsed.Fragment != "":
		return address, fmt.Errorf("--remote takes a URL with no user, query or fragment; put the token in %s, or in a file", tokenVariable)
	}
	path := strings.TrimSuffix(strings.TrimSuffix(strings.TrimRight(parsed.EscapedPath(), "/"), "/mcp"), "/api/v1")
	address.URL = parsed.Scheme + "://" + strings.ToLower(parsed.Host) + path
	if tokenFile != "" {
		address.tokenFile, err = filepath.Abs(tokenFile)
		if err != nil {
			return address, err
		}
	}
	address.folder, err = remoterunner.Folder(home, address.URL)
	return address, err
}

// InUse lists the servers that may have an open session from this machine: the session with that index or, for "", any. Each
// address has its own token's file, if one is saved, so that the server is not sent another server's token from the
// environment.
func InUse(home, index string) (addresses []Address) {
	for _, folder := range remoterunner.FoldersInUse(home, index) {
		if saved := readSaved(folder); saved.URL != "" {
			addresses = append(addresses, Address{URL: saved.URL, folder: folder, tokenFile: saved.TokenFile})
		}
	}
	return addresses
}

func readSaved(folder string) (saved savedServer) {
	text, _ := os.ReadFile(filepath.Join(folder, savedName))
	if json.Unmarshal(text, &saved) != nil || saved.Format != savedFormat {
		return savedServer{}
	}
	return saved
}

// checkEncryption returns an error if the token would cross a network unencrypted, and no person has allowed that.
func (a Address) checkEncryption() error {
	parsed, err := url.Parse(a.URL)
	if err != nil {
		return err
	}
	if parsed.Scheme == "https" || middleware.IsLoopback(parsed.Host) || a.PlainHTTP || readSaved(a.folder).PlainHTTP {
		return nil
	}
	return fmt.Errorf("The token was not sent, because it would reach %s unencrypted. The person uses https or, on a VPN, adds --plain-http; "+
		"`lockstep init --remote URL --plain-http` keeps that", a.URL)
}

// namedFile returns the token's file that the command line or the environment names. It returns "" if LOCKSTEP_TOKEN takes
// precedence.
func (a Address) namedFile() string {
	if a.tokenFile == "" && os.Getenv(tokenVariable) != "" {
		return ""
	}
	return cmp.Or(a.tokenFile, os.Getenv(tokenFileVariable))
}

// token returns the token, and the variable or file that it came from. It is read for each request, so that a new
// token needs no restart.
func (a Address) token() (token, source string, err error) {
	if err := a.checkEncryption(); err != nil {
		return "", "", err
	}
	token, source, err = a.findToken()
	if err != nil {
		return "", source, err
	}
	token = strings.TrimSpace(token)
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", source, fmt.Errorf("%s does not hold one token, as `lockstep token create` prints it", source)
	}
	return token, source, nil
}

// findToken reads the first of these that is set: --token-file, LOCKSTEP_TOKEN, LOCKSTEP_TOKEN_FILE, and the saved file.
func (a Address) findToken() (text, source string, err error) {
	file := a.namedFile()
	if text := os.Getenv(tokenVariable); file == "" && text != "" {
		return text, tokenVariable, nil
	}
	file = cmp.Or(file, readSaved(a.folder).TokenFile)
	if file == "" {
		return "", "", fmt.Errorf("There is no token for %s. The person sets %s, or names a file with --token-file; `lockstep init --remote URL` keeps it",
			a.URL, tokenVariable)
	}
	text, err = readToken(file)
	return text, file, err
}

func readToken(path string) (string, error) {
	text, err := textfile.Read(path, maxTokenBytes)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		// The message leaves out the path, since a person may have passed the token itself by mistake.
		return "", fmt.Errorf("The token's file cannot be read: %w. --token-file and %s take a path", cause.Err, tokenFileVariable)
	}
	return string(text), err
}

// Remember saves the server in the home, with the token's file if one is named. It never writes the token.
func (a Address) Remember() error {
	before := readSaved(a.folder)
	after := savedServer{Format: savedFormat, URL: a.URL, TokenFile: before.TokenFile, PlainHTTP: a.PlainHTTP || before.PlainHTTP}
	if named := a.namedFile(); named != "" {
		if _, err := readToken(named); err == nil {
			after.TokenFile, _ = filepath.Abs(named)
		}
	}
	if after == before {
		return nil
	}
	text, _ := json.Marshal(after)
	return a.write(savedName, append(text, '\n'))
}

// KeepToken is like [Address.Remember], but first copies a token from the environment into the home. It returns the token's file.
func (a Address) KeepToken() (string, error) {
	token, source, err := a.token()
	if err != nil {
		return "", err
	}
	if source == tokenVariable {
		if err := a.write("token", []byte(token+"\n")); err != nil {
			return "", err
		}
		a.tokenFile = filepath.Join(a.folder, "token")
	}
	if err := a.Remember(); err != nil {
		return "", err
	}
	return readSaved(a.folder).TokenFile, nil
}

// write replaces a file in the server's folder, readable only by its owner.
func (a Address) write(name string, data []byte) error {
	return atomicfile.Write(filepath.Join(a.folder, name), data)
}
