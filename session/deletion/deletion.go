// Package deletion deletes single sessions: from the host, and from the home of each server that kept files for them.
//
// Start at [Deleter.Delete]. What stays of a session is a [Record], which must never hold any of its content.
//
// This package is not part of the promised API.
package deletion

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/lockstep/lockstep/enforcement/workspace/scratch"
	"github.com/lockstep/lockstep/session/calllog"
	"github.com/lockstep/lockstep/session/evidence"
	"github.com/lockstep/lockstep/session/hookstate"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/items"
	"github.com/lockstep/lockstep/session/remoterunner"
	"github.com/lockstep/lockstep/trace"
)

const (
	// kind is the kind of the items that hold the records, each under its session's index.
	kind = "deleted"
	// latestKey names an item that is written after each deletion, so that a server need only watch that one. No session
	// has this index.
	latestKey = "latest"
	// auditTool names a deletion in the home's log.
	auditTool = "lockstep delete"
)

// Record says who deleted a session, and when.
type Record struct {
	Session string    `json:"session_index"`
	Time    time.Time `json:"time"`
	User    string    `json:"user"`
	// Scratch is the name of the folder with the scratch copy of the session's workspace. It is a hash.
	Scratch string `json:"scratch,omitempty"`
}

func records(hostItems host.Items) items.Collection[Record] {
	return items.NewCollection[Record](hostItems, kind)
}

// WasDeleted reports whether the session that began with start has been deleted. A later session may have its index.
func WasDeleted(ctx context.Context, hostItems host.Items, start trace.Start) (bool, error) {
	record, err := records(hostItems).Get(ctx, start.Session)
	return record != nil && !record.Time.Before(start.Time), err
}

// Deleter deletes the sessions of one host, and their files in one home.
type Deleter struct {
	Host    host.Host
	Machine *evidence.Machine
	Log     calllog.Log
	// Stop ends what this process runs for a session in the background.
	Stop func(index string)
}

// Result is the outcome of a deletion.
type Result struct {
	Record
	// OnlyCopies means that the session is a team server's, and that only this machine's files for it were deleted.
	OnlyCopies bool `json:"only_copies,omitempty"`
	// Pending lists the addresses of the nodes whose files still hold the session.
	Pending []string `json:"pending,omitempty"`
}

// Delete deletes a session, whether it is open, ended or damaged. For a session that was deleted before, it finishes
// whatever was left undone. It returns [host.ErrNotFound] if the index is unknown.
func (d Deleter) Delete(ctx context.Context, index, user string) (Result, error) {
	if !host.ValidIndex(index) || index == latestKey {
		return Result{}, host.ErrNotFound
	}
	record, err := d.saveRecord(ctx, index, user)
	if errors.Is(err, host.ErrNotFound) {
		return d.deleteRemoteCopies(index, user)
	}
	if err != nil {
		return Result{}, err
	}
	pending, err := d.remove(ctx, record)
	if err != nil {
		return Result{}, fmt.Errorf("session %s is only partly deleted: %w. Run the command again", index, err)
	}
	return Result{Record: record, Pending: pending}, nil
}

// saveRecord stores the record before anything is removed, so that an interrupted deletion can be told from a mistyped
// index. If the session is gone already, it returns the earlier record.
func (d Deleter) saveRecord(ctx context.Context, index, user string) (Record, error) {
	record := Record{Session: index, Time: trace.Instant(d.Log.Now()), User: user}
	locked, err := d.Host.Lock(ctx, index)
	switch {
	case err == nil:
		start := locked.State().Start()
		locked.Release()
		record.Scratch = filepath.Base(scratch.Folder("", start.Workspace))
		if record.Time.Before(start.Time) { // The server's clock is ahead of this one.
			record.Time = start.Time
		}
	case errors.Is(err, host.ErrNotFound):
		return d.earlierRecord(ctx, index)
	case !host.IsDamage(err):
		return record, err
	}
	if err := records(d.Host).Set(ctx, index, &record); err != nil {
		return record, err
	}
	d.Log.Write(calllog.Entry{Call: trace.Call{Tool: auditTool, Time: record.Time, Status: trace.StatusOf("")}, Session: index, CallerID: user})
	return record, nil
}

func (d Deleter) earlierRecord(ctx context.Context, index string) (Record, error) {
	earlier, err := records(d.Host).Get(ctx, index)
	if err != nil {
		return Record{}, err
	}
	if earlier == nil {
		return Record{}, host.ErrNotFound
	}
	return *earlier, nil
}

// remove does each step of a deletion. All of them are safe to repeat.
func (d Deleter) remove(ctx context.Context, record Record) (pending []string, err error) {
	err = d.Host.Remove(ctx, record.Session)
	if err != nil && !errors.Is(err, host.ErrNotFound) {
		return nil, err
	}
	if err := records(d.Host).Set(ctx, latestKey, &record); err != nil {
		return nil, err
	}
	pending, err = d.Host.Erase(ctx, record.Session)
	if err != nil {
		return nil, err
	}
	if err := d.removeFiles(record.Session); err != nil {
		return nil, err
	}
	if record.Scratch == "" {
		return pending, nil
	}
	return pending, scratch.Remove(ctx, filepath.Join(d.Machine.Home, "scratch", filepath.Base(record.Scratch)))
}

// removeFiles removes what this home holds for some sessions, apart from what a local host stores there.
func (d Deleter) removeFiles(indexes ...string) error {
	var errs []error
	for _, index := range indexes {
		d.Stop(index)
		errs = append(errs, d.removeFolders(d.Machine, index))
	}
	errs = append(errs, d.Log.Erase(func(entry calllog.Entry) bool {
		return entry.Call.Tool != auditTool && slices.Contains(indexes, entry.Session)
	}))
	return errors.Join(errs...)
}

// removeFolders removes a session's trees, its saved diffs, and what hooks stored for it.
func (d Deleter) removeFolders(machine *evidence.Machine, index string) error {
	hookstate.Forget(d.Log.Home.FS, machine, index)
	treesErr := d.Log.Home.FS.RemoveAll(machine.TreesFolder(index))
	return errors.Join(treesErr, machine.Store(index, "", nil).Remove())
}

// deleteRemoteCopies removes the files that this machine keeps for a session of a team's server.
func (d Deleter) deleteRemoteCopies(index, user string) (Result, error) {
	result := Result{Record: Record{Session: index, Time: trace.Instant(d.Log.Now()), User: user}}
	for _, folder := range remoterunner.Folders(d.Machine.Home) {
		machine := &evidence.Machine{Sessions: folder}
		if !d.exists(machine.TreesFolder(index)) && !d.exists(machine.Store(index, "", nil).Folder) {
			continue
		}
		result.OnlyCopies = true
		if err := d.removeFolders(machine, index); err != nil {
			return result, err
		}
	}
	if !result.OnlyCopies {
		return result, host.ErrNotFound
	}
	return result, d.removeFiles(index)
}

func (d Deleter) exists(path string) bool {
	_, err := d.Log.Home.FS.Stat(path)
	return err == nil
}

// List returns the record of each deletion, the oldest first.
func (d Deleter) List(ctx context.Context) ([]Record, error) {
	stored, err := records(d.Host).All(ctx)
	delete(stored, latestKey)
	list := []Record{}
	for _, index := range slices.Sorted(maps.Keys(stored)) {
		list = append(list, *stored[index])
	}
	slices.SortStableFunc(list, func(a, b Record) int { return a.Time.Compare(b.Time) })
	return list, err
}
