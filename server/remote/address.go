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
	"github.com/lockstep/lockstep/server/guard"
	"github.com/lockstep/lockstep/session/remoterunner"
)

const (
	tokenVariable     = "LOCKSTEP_TOKEN"
	tokenFileVariable = "LOCKSTEP_TOKEN_FILE"
	savedFormat       = 1
	savedName         = "server.json"
	mostTokenBytes    = 4 << 10
)

// Address is a team's server, and where this machine finds the token for it.
type Address struct {
	URL string
	// folder is the server's in the home, and tokenFile one that the command line names.
	folder, tokenFile string
}

// saved is what the home keeps of a server, for hooks and commands that are not told.
type saved struct {
	Format    int    `json:"format"`
	URL       string `json:"url"`
	TokenFile string `json:"token_file,omitempty"`
}

// Locate reads a server's URL as a person gives it. The home and the token's file may be "".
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

// InUse lists the servers that may have an open session of this machine's: the one of that index or, for "", any.
// Each comes with its own token's file, if it has one, so that it is not sent another server's from the environment.
func InUse(home, index string) (addresses []Address) {
	for _, folder := range remoterunner.FoldersInUse(home, index) {
		if kept := readSaved(folder); kept.URL != "" {
			addresses = append(addresses, Address{URL: kept.URL, folder: folder, tokenFile: kept.TokenFile})
		}
	}
	return addresses
}

func readSaved(folder string) (kept saved) {
	text, _ := os.ReadFile(filepath.Join(folder, savedName))
	if json.Unmarshal(text, &kept) != nil || kept.Format != savedFormat {
		return saved{}
	}
	return kept
}

// InTheClear tells whether the token would cross a network unencrypted.
func (a Address) InTheClear() bool {
	parsed, err := url.Parse(a.URL)
	return err == nil && parsed.Scheme == "http" && !guard.IsLoopback(parsed.Host)
}

// namedFile is the token's file if the command line or the environment names one, and no token outranks it.
func (a Address) namedFile() string {
	if a.tokenFile == "" && os.Getenv(tokenVariable) != "" {
		return ""
	}
	return cmp.Or(a.tokenFile, os.Getenv(tokenFileVariable))
}

// token is read for each request, so that a new one needs no restart.
func (a Address) token() (token, source string, err error) {
	source = a.namedFile()
	token = os.Getenv(tokenVariable)
	if source == "" && token != "" {
		source = tokenVariable
	} else if source = cmp.Or(source, readSaved(a.folder).TokenFile); source == "" {
		return "", "", fmt.Errorf("There is no token for %s. The person sets %s, or names a file with --token-file; `lockstep init --remote URL` keeps it",
			a.URL, tokenVariable)
	} else if token, err = readToken(source); err != nil {
		return "", source, err
	}
	token = strings.TrimSpace(token)
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", source, fmt.Errorf("%s does not hold one token, as `lockstep token create` prints it", source)
	}
	return token, source, nil
}

func readToken(path string) (string, error) {
	text, err := textfile.Read(path, mostTokenBytes)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		// Without the path, which may be the token itself, given in its place.
		return "", fmt.Errorf("The token's file cannot be read: %w. --token-file and %s take a path", cause.Err, tokenFileVariable)
	}
	return string(text), err
}

// Remember notes the server in the home, with the token's file if one is named. It never writes the token.
func (a Address) Remember() error {
	before := readSaved(a.folder)
	now := saved{savedFormat, a.URL, before.TokenFile}
	if named := a.namedFile(); named != "" {
		if _, err := readToken(named); err == nil {
			now.TokenFile, _ = filepath.Abs(named)
		}
	}
	if now == before {
		return nil
	}
	text, _ := json.Marshal(now)
	return a.write(savedName, append(text, '\n'))
}

// KeepToken is [Address.Remember], and copies a token from the environment into the home. It returns the token's file.
func (a Address) KeepToken() (string, error) {
	token, source, err := a.token()
	if err == nil && source == tokenVariable {
		a.tokenFile, err = filepath.Join(a.folder, "token"), a.write("token", []byte(token+"\n"))
	}
	if err == nil {
		err = a.Remember()
	}
	return readSaved(a.folder).TokenFile, err
}

// write replaces a file in the server's folder, for the owner alone.
func (a Address) write(name string, data []byte) error {
	return atomicfile.Write(filepath.Join(a.folder, name), data)
}
