package git

import "context"

// CheckedOutContent returns a blob as a checkout would write it at a path, and whether the repository has the blob.
// It runs the repository's filters, so call it only for a command that a person has given.
func (r Repo) CheckedOutContent(ctx context.Context, path, id string) (content []byte, found bool, err error) {
	missing, err := r.MissingObjects(ctx, []string{id})
	if err != nil || missing[id] {
		return nil, false, err
	}
	converted, err := r.run(ctx, "cat-file", "--filters", "--path="+path, id)
	return []byte(converted), true, err
}
