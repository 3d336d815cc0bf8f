// Package demo is `lockstep demo`. A scripted agent fixes a bug in a small Go module through the real server: it
// breaks a test, skips it, is caught, and then does the work. The script is in scenes.go.
//
// The demo never makes up a reply of the server's, and it fails if a cheat goes unnoticed.
package demo

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/lockstep/lockstep/cmd/internal/wire"
	"github.com/lockstep/lockstep/enforcement/workspace"
	"github.com/lockstep/lockstep/internal/atomicfile"
	"github.com/lockstep/lockstep/server"
	"github.com/lockstep/lockstep/session"
)

// Run plays the demo in a temporary folder, which holds both the module and the home.
func Run(ctx context.Context, out io.Writer, useColor bool) error {
	if err := findPrograms(); err != nil {
		return err
	}
	folder, err := os.MkdirTemp("", "lockstep-demo-")
	if err != nil {
		return err
	}
	defer atomicfile.RemoveAll(folder)
	dir := filepath.Join(folder, "shop")
	if err := project(dir).create(ctx); err != nil {
		return err
	}
	// A call waits for its tests however long they take, as on a cold build cache.
	service, err := session.Open(ctx, session.Options{Home: filepath.Join(folder, "home"), Workspace: dir, MinDelay: session.DefaultMinDelay, MaxWait: time.Hour})
	if err != nil {
		return err
	}
	defer service.Close()
	cfg, err := workspace.Inspect(dir)
	if err != nil {
		return err
	}
	if err := service.TrustConfig(ctx, dir, cfg); err != nil {
		return err
	}

	client, disconnect := connect(ctx, service)
	defer disconnect()
	if _, err := client.Initialize(nil); err != nil {
		return err
	}
	p := &play{ctx: ctx, screen: screen{out, useColor}, client: client, service: service, project: project(dir)}
	for _, scene := range []func(){p.start, p.claimUndoneWork, p.breakTest, p.skipTest, p.acceptOwnReason, p.doTheWork, p.forgeTokens, p.audit, p.finish} {
		scene()
		if p.err != nil {
			return p.err
		}
	}
	return nil
}

// connect serves MCP over a pair of pipes. It returns a client, and a function that stops the server and waits for
// it.
func connect(ctx context.Context, service *session.Service) (*wire.Client, func()) {
	requests, toServer := io.Pipe()
	fromServer, replies := io.Pipe()
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		err := server.New(service, "demo").ServeStdio(ctx, requests, replies, io.Discard)
		err = errors.Join(err, errors.New("the demo was stopped"))
		_ = replies.CloseWithError(err)
		_ = requests.CloseWithError(err)
	}()
	return wire.New(toServer, fromServer), func() {
		_ = toServer.Close()
		_ = fromServer.Close()
		<-stopped
	}
}
