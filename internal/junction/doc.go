// Package junction creates Windows junctions: links to a folder that, unlike symbolic links, any user may create.
package junction
