package server_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"net/http"
	"runtime"
	"strings"
	"testing"
)

const connectionHeader = "Mcp-Session-Id"

func (c testClient) connect(capabilities object) string {
	hello := object{"protocolVersion": "2025-06-18", "capabilities": capabilities, "clientInfo": object{"name": "test", "version": "1"}}
	return c.rpc("initialize", hello).want(http.StatusOK).header.Get(connectionHeader)
}

func heapInUse() int64 {
	var memory runtime.MemStats
	runtime.GC()
	runtime.GC() // The second collection empties the pools.
	runtime.ReadMemStats(&memory)
	return int64(memory.HeapAlloc)
}

func TestAbandonedConnectionsCostNoMemoryAndIdleOnesGoOn(t *testing.T) {
	s := newTestServer(t)
	idle := s.agent.connect(object{"elicitation": object{}})
	ended := s.agent.connect(object{})
	s.do(s.agent.request(http.MethodDelete, "/mcp", nil, connectionHeader, ended)).want(http.StatusOK)

	const count = 500
	abandon := func() {
		for range count {
			s.agent.connect(object{})
		}
	}
	abandon()
	before := heapInUse()
	abandon()
	if each := (heapInUse() - before) / count; each > 1000 {
		t.Errorf("an abandoned connection costs %d bytes", each)
	}

	s.agent.rpc("ping", nil, connectionHeader, ended).want(http.StatusNotFound)
	s.admin.rpc("ping", nil, connectionHeader, idle).want(http.StatusNotFound)
	for _, forged := range []string{"", ".", idle[1:], idle[:len(idle)-1], idle + "A"} {
		s.agent.rpc("ping", nil, connectionHeader, forged).want(http.StatusNotFound)
	}

	// The server still knows that the idle client has dialogs, and keeps the connection while one is open.
	r := s.agent.startAtCheckpoint("")
	post := func(message object) *http.Request {
		message["jsonrpc"] = "2.0"
		return s.agent.request(http.MethodPost, "/mcp", bytes.NewReader(must(json.Marshal(message))), connectionHeader, idle, "Content-Type", "application/json")
	}
	stream, err := s.client.Do(post(object{"id": 2, "method": "tools/call",
		"params": object{"name": "present_checkpoint", "arguments": object{"session_index": r.Session}}}))
	if err != nil {
		t.Fatal(err)
	}
	defer stream.Body.Close()
	lines := bufio.NewScanner(stream.Body)
	nextMessage := func() string {
		for lines.Scan() {
			if data, ok := strings.CutPrefix(lines.Text(), "data: "); ok {
				return data
			}
		}
		return ""
	}
	var question struct {
		ID     any
		Method string
	}
	if err := json.Unmarshal([]byte(nextMessage()), &question); err != nil || question.Method != "elicitation/create" {
		t.Fatalf("the client was asked %+v, %v", question, err)
	}
	abandon()
	s.do(post(object{"id": question.ID, "result": object{"action": "accept", "content": object{"option_id": "keep"}}})).want(http.StatusAccepted)
	if result := nextMessage(); !strings.Contains(result, "elicited") {
		t.Errorf("the call ended with %s", result)
	}
}
