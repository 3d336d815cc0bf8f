package query

import (
	"context"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/hoststate"
	"github.com/lockstep/lockstep/session/refusals"
	"github.com/lockstep/lockstep/trace"
)

// An export is read in pages of at most this many rows, and about this many bytes.
const (
	exportPageRows  = 1000
	exportPageBytes = 512 << 10
)

// StreamExport returns a session's record as it now is, signed. The session is locked only while a page of rows is
// read, so a slow reader does not hold up the agent.
func (r Reader) StreamExport(ctx context.Context, index string) (*trace.ExportStream, error) {
	key, err := r.source.Signing.Current(ctx)
	if err != nil {
		return nil, refusals.From(err)
	}
	var header *trace.Export
	var page []trace.StoredRow
	err = r.Inspect(ctx, index, func(locked host.Locked) (err error) {
		page, err = readPage(locked, 0, exportPageRows, exportPageBytes)
		if err != nil {
			return err
		}
		c := hoststate.Session(locked)
		header = trace.NewExportHeader(key, index, c.Workflow.Bundle, page[0], c.Head)
		return nil
	})
	if err != nil {
		return nil, err
	}
	rows := func(yield func(trace.StoredRow, error) bool) {
		for {
			for _, row := range page {
				if !yield(row, nil) || row.Head() == header.Head {
					return
				}
			}
			page, err = r.nextExportPage(ctx, header, page[len(page)-1].Seq)
			if err != nil {
				yield(trace.StoredRow{}, err)
				return
			}
		}
	}
	return &trace.ExportStream{Header: header, Rows: rows}, nil
}

// nextExportPage returns at least one row, and fails if the record no longer leads to the export's head.
func (r Reader) nextExportPage(ctx context.Context, header *trace.Export, after int64) (page []trace.StoredRow, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	err = r.Inspect(ctx, header.Session, func(locked host.Locked) (err error) {
		page, err = readPage(locked, after, exportPageRows, exportPageBytes)
		return err
	})
	if err == nil && (len(page) == 0 || after >= header.Head.Seq) {
		err = enforcement.Unavailable.Refuse("Session %s was repaired or replaced during the export. Export it again.", header.Session)
	}
	return page, err
}

// readPage returns the rows after the one numbered after, until it has maxRows of them or more than maxBytes.
func readPage(locked host.Locked, after int64, maxRows, maxBytes int) ([]trace.StoredRow, error) {
	page := []trace.StoredRow{}
	if after >= locked.State().Head().Seq {
		return page, nil
	}
	size := 0
	for row, err := range locked.Rows(after + 1) {
		if err != nil {
			return nil, err
		}
		page = append(page, row)
		size += len(row.Canonical())
		if len(page) == maxRows || size > maxBytes {
			break
		}
	}
	return page, nil
}
