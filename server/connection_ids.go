package server

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/lockstep/lockstep/internal/clip"
)

// maxClientTextBytes limits each of the client's own texts in a connection's id, which is sent as a header.
const maxClientTextBytes = 64

// connectionIDs makes and checks the ids of connections. An id holds what the client said of itself in initialize, and is
// signed for the caller who sent that. So the server needs to keep nothing to recognise a connection, however old.
// The key lasts as long as the process.
type connectionIDs struct{ key []byte }

// issue returns a new id, which has the form NONCE.PARAMS.SIGNATURE.
func (c connectionIDs) issue(caller string, initialize []byte) string {
	return c.sign(caller, rand.Text()+"."+base64.RawURLEncoding.EncodeToString(shortParams(initialize)))
}

func (c connectionIDs) sign(caller, text string) string {
	mac := hmac.New(sha256.New, c.key)
	mac.Write([]byte(caller + "\x00" + text))
	return text + "." + base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:18])
}

// isOf reports whether this process issued an id to a caller.
func (c connectionIDs) isOf(caller, id string) bool {
	end := strings.LastIndexByte(id, '.')
	return end >= 0 && hmac.Equal([]byte(id), []byte(c.sign(caller, id[:end])))
}

// initializeFor returns an initialize request like the one for which a valid id was issued.
func initializeFor(id string) string {
	params, _ := base64.RawURLEncoding.DecodeString(strings.Split(id, ".")[1]) // issue encoded it
	return `{"jsonrpc":"2.0","id":0,"method":"initialize","params":` + string(params) + `}`
}

// shortParams returns the parts of an initialize request's parameters that the tools use, at a bounded size.
func shortParams(initialize []byte) []byte {
	var request struct{ Params mcp.InitializeParams }
	_ = json.Unmarshal(initialize, &request) // mcp-go refuses a request that it cannot read.
	given := request.Params
	short, _ := json.Marshal(mcp.InitializeParams{ // never fails
		ProtocolVersion: clip.Text(given.ProtocolVersion, maxClientTextBytes),
		Capabilities:    mcp.ClientCapabilities{Roots: given.Capabilities.Roots, Elicitation: given.Capabilities.Elicitation},
		ClientInfo:      mcp.Implementation{Name: clip.Text(given.ClientInfo.Name, maxClientTextBytes), Version: clip.Text(given.ClientInfo.Version, maxClientTextBytes)},
	})
	return short
}
